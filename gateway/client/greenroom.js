// @ts-check
// The client of a greenroom gateway. greenroom.d.ts documents it.
import { GatewayError } from "./errors.js";
import { holdKey } from "./heldkey.js";
import { parse, stringify } from "./json.js";
import { Mirror } from "./mirror.js";
import { Requests } from "./requests.js";

/** @import { AnyGame, AskOptions, Client, Experience, HoldOptions, Notices, Options, Status } from "./greenroom.js" */
/** @import { Refusal } from "./errors.js" */
/** @typedef {string | URL | (() => string | URL | Promise<string | URL>)} Address */

export { keyOf } from "./mirror.js";
export { GatewayError };

const subprotocol = "greenroom.v1";

/**
 * @param {Address} url
 * @param {Options} options
 */
export function connect(url, options = {}) {
  return new Session(url, options);
}

/** @implements {Client} */
class Session {
  /** @type {Status} */
  status = "connecting";
  user = "";
  world = "";
  /** @type {Experience | undefined} */
  experience;

  #url;
  #WebSocket;
  #firstDelay;
  #maxDelay;
  #mirror = new Mirror();
  #requests = new Requests();
  /** @type {Map<string, Set<(notice: any) => void>>} */
  #listeners = new Map();

  /** @type {WebSocket | undefined} Events of any other socket are ignored. */
  #socket;
  #token = "";
  #attempt = 0;
  #failures = 0;
  /** How many milliseconds the gateway may say nothing. A welcome sets it. */
  #silence = 30_000;
  /** @type {ReturnType<typeof setTimeout> | undefined} It waits for the next attempt, or for the gateway's next message. */
  #timer;

  /**
   * @param {Address} url
   * @param {Options} options
   */
  constructor(url, { WebSocket = globalThis.WebSocket, firstDelay = 1000, maxDelay = 15_000 }) {
    if (!WebSocket) throw new TypeError("there is no WebSocket: pass one in the options, or start Node with --experimental-websocket");
    if (typeof url !== "function") socketURL(url); // a mistake throws here, and is not tried again for ever
    this.#url = url;
    this.#WebSocket = /** @type {typeof globalThis.WebSocket} */ (WebSocket);
    this.#firstDelay = firstDelay;
    this.#maxDelay = maxDelay;
    /** @type {Promise<void>} */
    this.ready = new Promise((resolve, reject) => {
      const stop = this.on("patch", () => {
        stop();
        resolve();
      });
      this.on("status", ({ status, error }) => status === "ended" && reject(error));
    });
    this.ready.catch(() => {}); // a program that listens to the status need not wait for it
    this.#open();
  }

  get views() {
    return this.#mirror.views;
  }

  get tick() {
    return this.#mirror.tick;
  }

  /** @type {Client["on"]} */
  on(kind, listener) {
    const listeners = this.#listeners.get(kind) ?? new Set();
    this.#listeners.set(kind, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /**
   * @param {string} name
   * @param {unknown} [value]
   * @param {AskOptions} options
   */
  ask(name, value, { durable, receipt, resend = true } = {}) {
    return this.#requests.add({ type: "ask", name: String(name), value, durable: Boolean(durable), receipt: String(receipt ?? "") }, resend);
  }

  /** @param {string} key */
  press(key) {
    return this.#requests.add({ type: "press", key: String(key) }, false);
  }

  /**
   * @param {string} key
   * @param {HoldOptions} options
   */
  hold(key, options = {}) {
    return holdKey(this, key, options);
  }

  keys() {
    return this.#requests.add({ type: "keys" }, true);
  }

  /**
   * @param {string} mapping
   * @param {string} key
   */
  remap(mapping, key) {
    return this.#requests.add({ type: "remap", name: String(mapping), key: String(key ?? "") }, true);
  }

  leave() {
    return this.#requests.add({ type: "leave" }, true).catch((error) => {
      if (error.code !== "Left") throw error;
    });
  }

  close() {
    this.#lose({ code: "ClientClosed" }, false);
  }

  async #open() {
    let socket;
    try {
      const url = socketURL(await (typeof this.#url === "function" ? this.#url() : this.#url));
      if (this.status === "ended") return;
      socket = new this.#WebSocket(url, subprotocol);
    } catch (error) {
      return this.#lose({ code: "Disconnected", detail: String(error) }, true);
    }
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => socket.send(stringify({ type: "hello", session: this.#token, attempt: ++this.#attempt }));
    socket.onmessage = ({ data }) => socket === this.#socket && this.#receive(socket, data);
    socket.onerror = socket.onclose = () => socket === this.#socket && this.#lose({ code: "Disconnected" }, true);
    this.#expectMessage();
  }

  #expectMessage() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose({ code: "Disconnected", detail: "the gateway is silent" }, true), this.#silence);
  }

  /**
   * @param {WebSocket} socket
   * @param {string | ArrayBuffer} data
   */
  #receive(socket, data) {
    try {
      if (typeof data === "string") {
        this.#handle(socket, parse(data));
      } else {
        const changes = this.#mirror.apply(new Uint8Array(data));
        this.#failures = 0;
        this.#tell("patch", { tick: this.tick, changes });
      }
    } catch (error) {
      this.#lose({ code: "Protocol", detail: String(error) }, false);
    }
    if (socket === this.#socket) this.#expectMessage();
  }

  /**
   * It passes over a type that it does not know, since a later gateway may add some.
   * @param {WebSocket} socket
   * @param {any} message
   */
  #handle(socket, message) {
    switch (message.type) {
      case "welcome":
        return this.#welcome(socket, message);
      case "ping":
        return socket.send('{"type":"pong"}');
      case "reply":
        return this.#requests.answered(message);
      case "event":
        return this.#tell("event", { name: message.name, value: message.value, tick: message.tick ?? 0 });
      case "gap":
        return this.#tell("gap", { cause: message.cause });
      case "experience":
        this.experience = message.experience;
        return this.#tell("experience", message.experience);
      case "travel":
        this.#token = message.session ?? this.#token;
        this.world = message.world;
        return this.#tell("travel", { world: message.world });
      case "end":
        return this.#lose(message.error, message.retry === true);
    }
  }

  /**
   * @param {WebSocket} socket
   * @param {any} welcome
   */
  #welcome(socket, { session, user, world, limits }) {
    const resumed = this.#token !== "";
    const traveled = resumed && world !== this.world;
    this.#token = session;
    this.#silence = limits.silenceMs;
    this.user = user;
    this.world = world;
    this.status = "connected";
    this.#requests.connected({ send: (text) => socket.send(text), session, limits });
    this.#tell("status", { status: "connected" });
    if (resumed) this.#tell("gap", { cause: "reconnect" });
    if (traveled) this.#tell("travel", { world });
  }

  /**
   * Ends the connection, and either the session or the wait for the next attempt.
   * @param {Refusal} why
   * @param {boolean} retry
   */
  #lose(why, retry) {
    if (this.status === "ended") return;
    const socket = this.#socket;
    this.#socket = undefined;
    socket?.close();
    clearTimeout(this.#timer);
    if (retry) {
      this.status = this.#token ? "reconnecting" : "connecting";
      this.#requests.disconnected();
      const span = Math.min(this.#firstDelay * 2 ** this.#failures++, this.#maxDelay);
      this.#timer = setTimeout(() => this.#open(), Math.random() * span);
    } else {
      this.status = "ended";
      this.#requests.end(why);
    }
    this.#tell("status", { status: this.status, error: new GatewayError(why) });
  }

  /**
   * A listener's error is reported as uncaught, and disturbs neither the session nor the other listeners.
   * @template {keyof Notices<AnyGame>} K
   * @param {K} kind
   * @param {Notices<AnyGame>[K]} notice
   */
  #tell(kind, notice) {
    for (const listener of [...(this.#listeners.get(kind) ?? [])]) {
      try {
        listener(notice);
      } catch (error) {
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }
}

/** @param {string | URL} address */
function socketURL(address) {
  const url = new URL(address, globalThis.location?.href);
  url.protocol = url.protocol.replace(/^http/, "ws");
  url.hash = "";
  if (!/^wss?:$/.test(url.protocol)) throw new TypeError(`a gateway's URL begins with ws, wss, http or https, not ${url.protocol}`);
  return url.href;
}
