import type { Change, Mirror } from "./mirror.js";

export { keyOf, type Change } from "./mirror.js";

/** A 64-bit integer in a command, a reply or an event. It arrives as a number if that is exact, and otherwise as a bigint. */
export type Int64 = number | bigint;

/** The types of one game, by their registered names. */
export interface Game {
  commands: Record<string, { command: unknown; reply: unknown }>;
  events: Record<string, unknown>;
  /** The union of the names of the game's errors. */
  errors: string;
  views: unknown;
}

/** What a client knows without generated types. */
export interface AnyGame extends Game {
  views: Mirror["views"];
}

/** What follows a command's name. Only a command that needs no field may be left out. */
type AskArguments<Command> = {} extends Command ? [command?: Command, options?: AskOptions] : [command: Command, options?: AskOptions];

/** The world that the player is in or is entering, and how far its experience has loaded. */
export interface Experience {
  world: string;
  /** Empty until the world has chosen one. */
  name: string;
  state: "Unloaded" | "Loading" | "LoadingGameFeatures" | "LoadingChaosTestingDelay" | "ExecutingActions" | "Loaded" | "Deactivating" | "Failed";
  /** The state is that of the next experience, while the present one goes on. */
  switching: boolean;
  asleep: boolean;
  /** These count the assets and features of the state. */
  done: number;
  total: number;
  features: string[];
}

/** Why a request failed, or why a connection ended. */
export class GatewayError<Name extends string = string> extends Error {
  /** The reason, such as "NotGranted" or "Replaced". It is "Game" for an error of the game's own. */
  readonly code: string;
  /** The name under which the game registered the error, if it did. */
  readonly registered?: Name;
  /** What became of a request. "failed" means that its handler returned an error. */
  readonly outcome?: "notRun" | "failed" | "unknown";
}

export type Status = "connecting" | "connected" | "reconnecting" | "ended";

export type GameEvent<G extends Game> = { [N in keyof G["events"]]: { name: N; value: G["events"][N]; tick: Int64 } }[keyof G["events"]];

/** What a client tells its listeners. */
export interface Notices<G extends Game> {
  /** The status has changed. `error` says why, unless the client is connected. */
  status: { status: Status; error?: GatewayError<G["errors"]> };
  /** The views have changed. */
  patch: { tick: Mirror["tick"]; changes: Change[] };
  event: GameEvent<G>;
  /** Events were lost or undone. The views are right all the same. */
  gap: { cause: "slow" | "restart" | "reconnect" | "unsendable" };
  experience: Experience;
  /** The player is in another world. */
  travel: { world: string };
}

export interface AskOptions {
  /** Holds the reply back until the command's effect is saved. */
  durable?: boolean;
  /** A name of your own for the command's receipt, of at most 64 bytes, so that another session can give the command again. */
  receipt?: string;
  /** With false, the command is treated as a key press is: it leaves no receipt, and is never sent twice. */
  resend?: boolean;
}

export interface HoldOptions<G extends Game = AnyGame> {
  /** The milliseconds between two presses. Default: 100. */
  every?: number;
  /** Gets the error of each press that fails. The key stays held. */
  onError?: (error: GatewayError<G["errors"]>) => void;
}

export interface Options {
  /** For a Node that has no WebSocket of its own, such as the class of the package `ws`. */
  WebSocket?: new (url: string, protocol: string) => unknown;
  /** The first attempt to reconnect comes at a random time within this many milliseconds. Default: 1,000. */
  firstDelay?: number;
  /** That span doubles with each attempt, up to this. Default: 15,000. */
  maxDelay?: number;
}

export interface Client<G extends Game = AnyGame> {
  /** Resolves once the player is in a world and the views are there, and rejects if the session ends before that. */
  readonly ready: Promise<void>;
  readonly status: Status;
  readonly user: string;
  readonly world: string;
  readonly experience: Experience | undefined;
  /** What the player may see, as of `tick`. It is empty until `ready`. */
  readonly views: G["views"];
  readonly tick: Mirror["tick"];

  /** Adds a listener, and returns the function that removes it. */
  on<K extends keyof Notices<G>>(kind: K, listener: (notice: Notices<G>[K]) => void): () => void;
  /** Gives a command or a query. It waits for a connection, is sent again if that breaks, and runs once. */
  ask<N extends keyof G["commands"] & string>(name: N, ...rest: AskArguments<G["commands"][N]["command"]>): Promise<G["commands"][N]["reply"]>;
  /**
   * Runs the commands that the content maps to a key, and returns their names. It waits up to a second for a connection, and is
   * never sent twice. If it gets no answer, it fails with the code "Disconnected".
   */
  press(key: string): Promise<string[]>;
  /**
   * Presses a key now and then repeatedly, until you call the function that it returns. The repeats pause while there is no
   * connection or three presses are unanswered, and go on by themselves.
   */
  hold(key: string, options?: HoldOptions<G>): () => void;
  /** Returns the player's key for each mapping that can be remapped. */
  keys(): Promise<Record<string, string>>;
  /** Gives a mapping another key, or with "" its default. */
  remap(mapping: string, key: string): Promise<void>;
  /** Gives up the seat and ends the session. It resolves once the profile is saved. */
  leave(): Promise<void>;
  /** Ends the session. The seat is held for the world's grace period. */
  close(): void;
}

/**
 * Starts a session, and keeps it connected until it ends. In a browser the URL may be relative.
 * A function is called for each attempt, so that it can put a fresh token in the URL.
 */
export function connect<G extends Game = AnyGame>(url: string | URL | (() => string | URL | Promise<string | URL>), options?: Options): Client<G>;
