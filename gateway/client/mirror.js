// @ts-check
// A copy of what a player sees, kept by applying patches. docs/views.md describes their format.

/** @typedef {{ kind: string, key: Type, elem: Type, fields?: { name: string, type: Type }[] }} Type */
/** @typedef {{ name: string, key?: Type, row: Type }} View */
/** @typedef {{ key: unknown, value: any }} Row */
/** @typedef {{ view: View, rows: Map<unknown, Row>, places: Map<number, Row> }} Group Its rows are those of its whole view. */
/** @typedef {import("./mirror.js").Change} Change */

const version = 1;
const [sectionChange, sectionOpen, sectionClose] = [0, 1, 2];
const [entryFields, entryPut, entryRemove] = [1, 2, 3];
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

class Reader {
  #bytes;
  #floats;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
    this.#floats = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  }

  get left() {
    return this.#bytes.length - this.#at;
  }

  /** Returns where the bytes begin. @param {number} count */
  #skip(count) {
    if (count > this.left) throw new Error("it ends too soon");
    this.#at += count;
    return this.#at - count;
  }

  byte() {
    return this.#bytes[this.#skip(1)];
  }

  /** @param {number} count */
  bytes(count) {
    return this.#bytes.subarray(this.#skip(count), this.#at);
  }

  /** Returns a number if that is exact, and otherwise a bigint. */
  unsigned() {
    let small = 0;
    for (let scale = 1; scale < 2 ** 49; scale *= 128) {
      const byte = this.byte();
      small += (byte & 127) * scale;
      if (byte < 128) return small;
    }
    let large = BigInt(small);
    for (let shift = 49n; shift < 64n; shift += 7n) {
      const byte = this.byte();
      large |= BigInt(byte & 127) << shift;
      if (byte < 128) return narrow(large);
    }
    throw new Error("a number has more than 64 bits");
  }

  signed() {
    const folded = this.unsigned();
    if (typeof folded === "bigint") return narrow((folded >> 1n) ^ -(folded & 1n));
    return folded % 2 ? -(folded + 1) / 2 : folded / 2;
  }

  /** Reads a section's or an entry's head, as its number and its kind. */
  head() {
    const head = Number(this.unsigned());
    return [Math.floor(head / 4), head % 4];
  }

  /** Reads the number of the things that follow, each of which takes at least a byte. */
  count() {
    const count = Number(this.unsigned());
    if (count > this.left) throw new Error("it ends too soon");
    return count;
  }

  text() {
    return utf8.decode(this.bytes(this.count()));
  }

  /** @param {Type} type @returns {unknown} */
  value(type) {
    switch (type.kind) {
      case "bool":
        return this.byte() !== 0;
      case "int32":
      case "int":
        return this.signed();
      case "uint32":
      case "uint":
        return this.unsigned();
      case "int64":
        return BigInt(this.signed());
      case "uint64":
        return BigInt(this.unsigned());
      case "float32":
        return this.#floats.getFloat32(this.#skip(4), true);
      case "float64":
        return this.#floats.getFloat64(this.#skip(8), true);
      case "string":
        return this.text();
      case "bytes":
        return new Uint8Array(this.bytes(this.count()));
      case "optional":
        return this.byte() ? this.value(type.elem) : null;
      case "list":
        return Array.from({ length: this.count() }, () => this.value(type.elem));
      case "map":
        return newMap(type.key, Array.from({ length: this.count() }, () => [keyOf(this.value(type.key)), this.value(type.elem)]));
      case "struct":
        return Object.fromEntries((type.fields ?? []).map((field) => [field.name, this.value(field.type)]));
    }
    throw new Error(`there is no kind "${type.kind}"`);
  }

  /**
   * Returns a copy of a row's value, with new values for the fields that have a bit in the mask.
   * @param {Type} type @param {any} old @param {Uint8Array} mask
   */
  changed(type, old, mask) {
    if (type.kind !== "struct") return mask[0] & 1 ? this.value(type) : old;
    const value = { ...old };
    type.fields?.forEach((field, i) => {
      if (mask[i >> 3] & (1 << (i & 7))) value[field.name] = this.value(field.type);
    });
    return value;
  }
}

/** @param {bigint} n */
function narrow(n) {
  return Number.isSafeInteger(Number(n)) ? Number(n) : n;
}

/** @param {any} key */
export function keyOf(key) {
  return typeof key === "object" ? keyText(key) : key;
}

/** @param {any} part @returns {string} */
function keyText(part) {
  if (typeof part === "object") return `[${Object.values(part).map(keyText).join(",")}]`;
  return typeof part === "string" ? JSON.stringify(part) : String(part);
}

/**
 * Returns a plain Map. If its keys are bigints, it also finds them by a number, which is how a small one comes in a reply or an event.
 * @param {Type} keyType @param {[unknown, unknown][]} entries
 */
function newMap(keyType, entries = []) {
  const map = new Map(entries);
  if (keyType.kind !== "int64" && keyType.kind !== "uint64") return map;
  for (const method of /** @type {const} */ (["get", "has"])) {
    const find = map[method].bind(map);
    Object.defineProperty(map, method, { value: (/** @type {any} */ key) => find(Number.isSafeInteger(key) ? BigInt(key) : key) });
  }
  return map;
}

/** Gathers what one patch does, so that a row that moves between groups is one change, and a bad patch shows nothing. */
class Changes {
  /** @type {Map<string, Map<unknown, unknown>>} */
  byView = new Map();

  /** A value is undefined for a row that has left. @param {View} view @param {unknown} key @param {unknown} value */
  note(view, key, value) {
    const rows = this.byView.get(view.name) ?? new Map();
    this.byView.set(view.name, rows.set(key, value));
  }
}

/** The groups that the patches since one reset have opened. */
class Groups {
  #views;
  /** @type {Map<number, Group>} */
  #open = new Map();

  /** @param {View[]} views */
  constructor(views) {
    this.#views = views.map((view) => ({ view, rows: new Map() }));
  }

  /** @param {Reader} reader @param {Changes} changes */
  readSection(reader, changes) {
    const [number, kind] = reader.head();
    let group = this.#open.get(number);
    if (kind === sectionOpen && !group) {
      const view = this.#views[Number(reader.unsigned())];
      if (!view) throw new Error("it names a view that there is not");
      group = { ...view, places: new Map() };
      this.#open.set(number, group);
      readEntries(reader, group, changes);
    } else if (kind === sectionChange && group) {
      readEntries(reader, group, changes);
    } else if (kind === sectionClose && group) {
      for (const place of group.places.keys()) remove(group, place, changes);
      this.#open.delete(number);
    } else {
      throw new Error(`a section of the kind ${kind} does not fit the group ${number}`);
    }
  }
}

/** @param {Reader} reader @param {Group} group @param {Changes} changes */
function readEntries(reader, group, changes) {
  const { view, rows, places } = group;
  const fields = view.row.kind === "struct" ? (view.row.fields?.length ?? 0) : 1;
  let mask = reader.bytes(0);
  for (let left = reader.count(), place = 0; left > 0; left--, place++) {
    const [gap, kind] = reader.head();
    place += gap;
    if (kind === entryPut || kind === entryRemove) remove(group, place, changes);
    if (kind === entryRemove) continue;
    let row = places.get(place);
    if (kind === entryPut) {
      row = { key: view.key && keyOf(reader.value(view.key)), value: reader.value(view.row) };
      places.set(place, row);
      rows.set(row.key, row);
    } else if (row) {
      if (kind === entryFields) mask = reader.bytes(Math.ceil(fields / 8));
      row.value = reader.changed(view.row, row.value, mask);
    } else {
      throw new Error(`it changes a row of "${view.name}" that the mirror does not have`);
    }
    changes.note(view, row.key, row.value);
  }
}

/**
 * It leaves the key alone if the row has moved, and this patch has put it in its new place already.
 * @param {Group} group @param {number} place @param {Changes} changes
 */
function remove({ view, rows, places }, place, changes) {
  const row = places.get(place);
  places.delete(place);
  if (row && rows.get(row.key) === row) {
    rows.delete(row.key);
    changes.note(view, row.key, undefined);
  }
}

/** @param {Reader} reader @returns {View[]} */
function readDescription(reader) {
  const description = JSON.parse(reader.text());
  if (description.version !== version) throw new Error(`its format has the version ${description.version}, and this client reads version ${version}`);
  return description.views;
}

export class Mirror {
  /** @type {number | bigint} */
  tick = 0;
  /** @type {Record<string, any>} */
  views = Object.create(null);

  /** @type {Map<string, View>} */
  #described = new Map();
  /** @type {Groups | undefined} */
  #groups;
  /** @type {Set<(changes: Change[]) => void>} */
  #listeners = new Set();

  /** @param {(changes: Change[]) => void} listener */
  onChange(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** @param {Uint8Array} bytes */
  apply(bytes) {
    const changes = new Changes();
    try {
      this.#read(new Reader(bytes), changes);
    } catch (cause) {
      this.#groups = undefined;
      throw new Error(`a patch cannot be applied: ${/** @type {Error} */ (cause).message}`, { cause });
    }
    const shown = this.#show(changes);
    for (const listener of [...this.#listeners]) listener(shown);
    return shown;
  }

  /** @param {Reader} reader @param {Changes} changes */
  #read(reader, changes) {
    const lead = reader.byte();
    if (lead > 1) throw new Error(`it begins with the byte ${lead}`);
    const tick = reader.unsigned();
    const views = lead === 1 ? readDescription(reader) : undefined;
    if (views) {
      this.#groups = new Groups(views);
      for (const view of this.#described.values()) {
        for (const key of view.key ? this.views[view.name].keys() : [undefined]) changes.note(view, key, undefined);
      }
    }
    if (!this.#groups) throw new Error("the mirror needs a reset first");
    while (reader.left > 0) this.#groups.readSection(reader, changes);
    if (views) this.#describe(views);
    this.tick = tick;
  }

  /** A view keeps its Map through a reset, since a game may hold on to that. @param {View[]} views */
  #describe(views) {
    const before = this.#described;
    this.#described = new Map(views.map((view) => [view.name, view]));
    for (const old of before.values()) {
      const view = this.#described.get(old.name);
      if (!view || !view.key !== !old.key) delete this.views[old.name];
    }
    for (const view of views) {
      if (view.key) this.views[view.name] ??= newMap(view.key);
    }
  }

  /** @param {Changes} changes */
  #show(changes) {
    /** @type {Change[]} */
    const shown = [];
    for (const [name, rows] of changes.byView) {
      const table = this.#described.get(name)?.key ? this.views[name] : undefined;
      for (const [key, after] of rows) {
        if (!table !== (key === undefined)) continue; // it is of a view that a new build of the game has dropped
        const before = table ? table.get(key) : this.views[name];
        if (!table) this.views[name] = after;
        else if (after === undefined) table.delete(key);
        else table.set(key, after);
        if (before !== after) shown.push({ view: name, key, before, after });
      }
    }
    return shown;
  }
}
