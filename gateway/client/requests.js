// @ts-check
import { GatewayError } from "./errors.js";
import { parse, stringify } from "./json.js";

/** @import { Refusal } from "./errors.js" */
/** @typedef {{type: string, name?: string, value?: unknown, key?: string, receipt?: string, durable?: boolean}} Message */
/** @typedef {{id: number, message: Message, resend: boolean, sends: number, serial: number, resolve: (reply: any) => void, reject: (error: Error) => void}} Request */
/** @typedef {{send: (text: string) => void, session: string, limits: {messageBytes: number, rate: number, pending: number}}} Line */

const maxRequests = 1024;
/** Bounds the commands with receipts that follow an unanswered one. More could push its receipt out of the profile. */
const maxLead = 128;
/** How many milliseconds a key press waits for a connection. Any later, it would no longer be what the player wants. */
const pressWait = 1000;

/** Holds a session's unanswered requests, and sends them in order and within the gateway's limits. */
export class Requests {
  /** @type {Request[]} Oldest first. */
  #list = [];
  /** So many of the list have been sent on the present connection. */
  #sent = 0;
  #lastId = 0;
  /** Numbers the requests that leave receipts. Any other has the serial 0. */
  #lastSerial = 0;
  /** @type {Line | undefined} */
  #line;
  /** @type {Refusal | undefined} */
  #ended;
  /** When the next request may go. */
  #due = -Infinity;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * @param {Message} message It is copied, so the caller may change its value at once.
   * @param {boolean} resend
   * @returns {Promise<any>}
   */
  add(message, resend) {
    return new Promise((resolve, reject) => {
      const request = { id: ++this.#lastId, message, resend, sends: 0, serial: 0, resolve, reject };
      try {
        request.message = parse(stringify(message));
      } catch (error) {
        return fail(request, { code: "Invalid", detail: String(error) });
      }
      if (this.#ended) return fail(request, this.#ended);
      if (this.#list.length === maxRequests) return fail(request, { code: "TooManyRequests", detail: `a client holds ${maxRequests} unanswered requests` });
      if (message.type === "ask" && resend) request.serial = ++this.#lastSerial;
      this.#list.push(request);
      if (!this.#line && !resend) this.#expire(request);
      this.#send();
    });
  }

  /** @param {{id: number, value?: unknown, error?: Refusal}} reply */
  answered({ id, value, error }) {
    const index = this.#list.findIndex((request) => request.id === id);
    if (index < 0 || index >= this.#sent) return;
    const [request] = this.#list.splice(index, 1);
    this.#sent--;
    if (!error) request.resolve(value);
    else if (error.outcome === "notRun" && request.sends > 1) fail(request, error); // the gateway speaks only of the last send
    else request.reject(new GatewayError(error));
    this.#send();
  }

  /** @param {Line} line */
  connected(line) {
    this.#line = line;
    this.#send();
  }

  disconnected() {
    clearTimeout(this.#timer);
    if (!this.#line) return;
    this.#line = undefined;
    this.#sent = 0;
    for (const request of this.#list.filter(({ resend }) => !resend)) {
      if (request.sends > 0) this.#abandon(request);
      else this.#expire(request);
    }
  }

  /**
   * Gives a key press a short time in which to be sent.
   * @param {Request} request
   */
  #expire(request) {
    setTimeout(() => request.sends === 0 && this.#abandon(request), pressWait);
  }

  /** @param {Request} request It is not among those that were sent on the present connection. */
  #abandon(request) {
    this.#list = this.#list.filter((other) => other !== request);
    fail(request, { code: "Disconnected" });
  }

  /** @param {Refusal} why */
  end(why) {
    this.#ended = why;
    for (const request of this.#list.splice(0)) fail(request, why);
    this.disconnected();
  }

  #send() {
    const line = this.#line;
    while (line && this.#sent < Math.min(this.#list.length, line.limits.pending)) {
      const request = this.#list[this.#sent];
      const oldest = this.#list.find(({ serial }) => serial > 0);
      if ((oldest && request.serial - oldest.serial > maxLead) || !this.#withinRate(line.limits.rate)) return;
      const { id, message } = request;
      if (request.serial > 0) message.receipt ||= `${line.session}.${id}`;
      const text = stringify({ id, ...message });
      const bytes = new TextEncoder().encode(text).length;
      if (bytes > line.limits.messageBytes) {
        this.#list.splice(this.#sent, 1);
        fail(request, { code: "TooLarge", detail: `the request has ${bytes} bytes, and the limit is ${line.limits.messageBytes}` });
      } else {
        request.sends++;
        this.#sent++;
        line.send(text);
      }
    }
  }

  /**
   * Lets one second's worth of requests go at once. That is half of what the gateway allows, since the network may bunch them.
   * If it is too early, it sets the timer.
   * @param {number} rate
   */
  #withinRate(rate) {
    const now = performance.now();
    if (this.#due > now) {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#send(), this.#due - now);
      return false;
    }
    this.#due = Math.max(this.#due, now - 1000) + 1000 / rate;
    return true;
  }
}

/**
 * Rejects a request, and says whether an earlier send of it may have run.
 * @param {Request} request
 * @param {Refusal} why
 */
function fail(request, why) {
  request.reject(new GatewayError({ ...why, outcome: request.sends === 0 ? "notRun" : "unknown" }));
}
