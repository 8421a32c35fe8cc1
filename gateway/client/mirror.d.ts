/** What one patch did to one row, or to the value of a view of a component. */
export interface Change {
  view: string;
  /** Undefined for a view of a component. */
  key: any;
  /** Undefined if the row has entered. */
  before: any;
  /** Undefined if the row has left. */
  after: any;
}

/** A copy of what a player sees, kept by applying the patches of one stream in order. */
export class Mirror<Views = Record<string, any>> {
  /** That of the last patch. It is a bigint only past 2^53. */
  readonly tick: number | bigint;
  /**
   * Under each view's name, a Map of its rows, or a component's value. It is empty until the first patch. A Map stays the same
   * object, and a row that changes is replaced by a new one. Change neither.
   */
  readonly views: Views;
  /**
   * Takes the next patch, and returns its changes. A reset reports every row. If the patch is bad, it throws, leaves `views` as
   * it was, and from then on takes nothing but a reset.
   */
  apply(bytes: Uint8Array): Change[];
  /** Adds a listener, which is called once a whole patch is applied. Returns the function that removes it. */
  onChange(listener: (changes: Change[]) => void): () => void;
}

/** Returns the key in a Map for a Go key that is a struct or an array, given its parts in order: `keyOf([3, 4])` is "[3,4]". */
export function keyOf(key: object): string;
export function keyOf<Key>(key: Key): Key;
