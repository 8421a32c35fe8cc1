// The Go test TestTheJavaScriptClient runs this against a gateway, whose address is in GATEWAY.
import assert from "node:assert/strict";
import { test } from "node:test";

import { connect } from "../greenroom.js";
import { parse, stringify } from "../json.js";
import { Mirror } from "../mirror.js";

const gateway = process.env.GATEWAY;

/** Joins through a WebSocket that can lose what it receives, break, and fail to connect. */
function join(t, user, options = {}) {
  const line = { sockets: [], muted: false, refused: false };
  class Faulty extends WebSocket {
    constructor(...args) {
      if (line.refused) throw new Error("the network is down");
      super(...args);
      line.muted = false;
      line.sockets.push(this);
      this.addEventListener("message", (event) => line.muted && event.stopImmediatePropagation());
    }
  }
  line.cut = () => line.sockets.at(-1).close();
  const game = connect(`${gateway}?user=${user}&world=${encodeURIComponent(t.name)}`, { WebSocket: Faulty, firstDelay: 5, ...options });
  t.after(() => game.close());
  return { game, line };
}

function next(game, kind, fits = () => true) {
  return new Promise((resolve) => game.on(kind, (notice) => fits(notice) && resolve(notice)));
}

async function sees(game, user, coins) {
  const there = () => game.views.stalls?.get(user)?.Coins === coins;
  if (!there()) await next(game, "patch", there);
}

test("JSON keeps whole numbers exact, and strings as they are", () => {
  const text = String.raw`{"a":[9007199254740991,9007199254740992,-9223372036854775808,0.12345678901234568,1.2345678901234568e+30],"b":"\"12345678901234567890\\","12345678901234567890":18446744073709551615}`;
  const value = parse(text);
  assert.deepEqual(value, {
    a: [9007199254740991, 9007199254740992n, -9223372036854775808n, 0.12345678901234568, 1.2345678901234568e30],
    b: '"12345678901234567890\\',
    "12345678901234567890": 18446744073709551615n,
  });
  assert.equal(stringify(value), text);
});

test("JSON carries what a view hands out, as Go reads it", () => {
  const maps = new Map([["__proto__", new Map([[2n ** 63n, 1], [2 ** 60, 2], [-5, 3]])]]);
  assert.equal(stringify(maps), '{"__proto__":{"9223372036854775808":1,"1152921504606846976":2,"-5":3}}');
  for (const key of [{}, null, true, 0.5]) assert.throws(() => stringify(new Map([[key, 1]])), /key/);
  assert.throws(() => stringify(new Map([[1, 1], ["1", 2]])), /twice/);
  assert.equal(stringify(new Set([1, 2n])), "[1,2]");
  assert.equal(stringify([Uint8Array.of(0, 255, 1), Buffer.from("hi"), Uint8Array.of(7, 8).buffer, Int16Array.of(-1)]), '["AP8B","aGk=","Bwg=",[-1]]');
  assert.throws(() => stringify(Float32Array.of(NaN)), /NaN/);
  assert.equal(stringify([2 ** 60, -(2 ** 63), 2 ** 64, 1e30]), "[1152921504606846976,-9223372036854775808,18446744073709552000,1e+30]");
});

test("a row with a 64-bit key is found by the number that a reply has for it", () => {
  const description = JSON.stringify({ version: 1, views: [{ name: "lots", key: { kind: "uint64" }, row: { kind: "uint32" } }] });
  const [reset, tick, openGroup, view, rows, put, key, row] = [1, 0, 1, 0, 1, 2, 5, 7];
  const mirror = new Mirror();
  mirror.apply(Uint8Array.of(reset, tick, description.length, ...Buffer.from(description), openGroup, view, rows, put, key, row));
  const { lots } = mirror.views;
  assert.deepEqual([[...lots.keys()], lots.get(5n), lots.get(5), lots.has(5), lots.has(6)], [[5n], 7, 7, true, false]);
});

test("commands, keys, events, views and the experience", async (t) => {
  const { game } = join(t, "ana");
  const loaded = next(game, "experience", ({ state }) => state === "Loaded");
  assert.equal(await game.ask("Earn"), 1, "it waits for the connection");
  assert.deepEqual([game.status, game.user, game.world, (await loaded).name], ["connected", "ana", t.name, "Market"]);
  await game.remap("IA_Earn", "Q");
  assert.deepEqual([await game.keys(), await game.press("E"), await game.press("Q")], [{ IA_Earn: "Q" }, [], ["Earn"]]);
  await sees(game, "ana", 2);

  const numbers = { Unsigned: 2n ** 64n - 1n, Signed: -(2n ** 53n) - 1n, Float: 0.1, Text: "9007199254740993", Lists: null };
  const event = next(game, "event");
  assert.deepEqual(await game.ask("Mirror", numbers), numbers);
  assert.deepEqual((await event).value, numbers);
  await game.leave();
  assert.equal(game.status, "ended");
});

test("travel", async (t) => {
  const { game } = join(t, "flo");
  const arrived = Promise.all([next(game, "travel"), next(game, "experience", ({ world }) => world === "port")]);
  await game.ask("Do", { What: "travel", With: "port" });
  assert.deepEqual([(await arrived)[0], game.world], [{ world: "port" }, "port"]);
  await sees(game, "flo", 1);
});

test("a session resumes with the token that a journey has brought", async (t) => {
  class Scripted {
    constructor() {
      this.hello = new Promise((resolve) => (this.send = (text) => resolve(JSON.parse(text))));
      queueMicrotask(() => this.onopen());
      opened(this);
    }
    close() {}
  }
  let opened;
  const nextSocket = () => new Promise((resolve) => (opened = resolve));
  const first = nextSocket();
  const game = connect(gateway, { WebSocket: Scripted, firstDelay: 5 });
  t.after(() => game.close());
  const socket = await first;
  await socket.hello;
  const limits = { messageBytes: 1000, depth: 32, rate: 100, pending: 32, silenceMs: 30_000 };
  const tell = (message) => socket.onmessage({ data: JSON.stringify(message) });
  tell({ type: "welcome", session: "old", user: "gus", world: "match", limits });
  tell({ type: "travel", world: "town", session: "new" });
  tell({ type: "travel", world: "port" });
  const second = nextSocket();
  socket.onclose();
  assert.equal((await (await second).hello).session, "new");
});

test("errors", async (t) => {
  const { game } = join(t, "ben");
  await assert.rejects(game.ask("Do", { What: "sell out" }), { code: "Game", registered: "SoldOut", outcome: "failed", message: "SoldOut" });
  await assert.rejects(game.ask("Mirror", { Float: NaN }), { code: "Invalid", outcome: "notRun" });
  await assert.rejects(game.ask("Mirror", { Text: "é".repeat(20_000) }), { code: "TooLarge", outcome: "notRun" });
  assert.equal(await game.ask("Earn"), 1);
  await assert.rejects(join(t, "mallory").game.ready, { code: "Refused", registered: "Banned" });
  assert.throws(() => connect("ftp://127.0.0.1/"), /begins with ws/);
});

test("a command whose reply was lost runs once, and a key is not sent again", async (t) => {
  const { game, line } = join(t, "cy");
  const witness = join(t, "cy's witness").game;
  await game.ready;
  line.muted = true;
  const [reply, press, gap] = [game.ask("Earn"), game.press("E"), next(game, "gap")];
  await sees(witness, "cy", 2);
  line.cut();
  await assert.rejects(press, { code: "Disconnected", outcome: "unknown" });
  assert.deepEqual([await reply, await gap, await game.ask("Earn")], [1, { cause: "reconnect" }, 3]);
  await sees(game, "cy", 3);
});

test("a key that is pressed during a break waits a second for the connection", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { game, line } = join(t, "gil", { firstDelay: 0 });
  await game.ready;
  line.cut();
  await next(game, "status");
  const late = game.press("E");
  line.refused = true;
  t.mock.timers.tick(999);
  const timely = game.press("E");
  t.mock.timers.tick(1);
  await assert.rejects(late, { code: "Disconnected", outcome: "notRun" });
  line.refused = false;
  await new Promise(setImmediate); // the refused attempt has set its timer by then
  t.mock.timers.tick(1);
  assert.deepEqual([await timely, await game.ask("Earn")], [["Earn"], 2]);
});

test("a held key goes on after a break, builds up no backlog, and stops when it is released", async (t) => {
  const { game, line } = join(t, "hal");
  const witness = join(t, "hal's witness").game;
  await game.ready;
  t.mock.timers.enable({ apis: ["setInterval"] });
  const outcomes = [];
  line.muted = true;
  const release = game.hold("E", { onError: ({ outcome }) => outcomes.push(outcome) });
  t.mock.timers.tick(5000);
  await sees(witness, "hal", 3);

  line.cut();
  await next(game, "status");
  t.mock.timers.tick(5000);
  await next(game, "gap");
  assert.deepEqual(outcomes, ["unknown", "unknown", "unknown"]);
  t.mock.timers.tick(100);
  release();
  t.mock.timers.tick(5000);
  assert.equal(await game.ask("Earn"), 5);
  assert.throws(() => game.hold("E", { every: 0 }), RangeError);
});

test("it keeps within the limits, and in order", async (t) => {
  const { game, line } = join(t, "di");
  const numbers = Array.from({ length: 700 }, (_, i) => i + 1);
  assert.deepEqual(await Promise.all(numbers.map(() => game.ask("Earn"))), numbers);
  await sees(game, "di", 700);
  assert.equal(line.sockets.length, 1);
});

test("a second login ends the first, even one that did not hear of it", async (t) => {
  const first = join(t, "ed");
  await first.game.ready;
  const firstEnded = next(first.game, "status");
  const second = join(t, "ed");
  await second.game.ready;
  assert.equal((await firstEnded).error.code, "Replaced");
  assert.deepEqual([first.game.status, first.line.sockets.length], ["ended", 1]);

  second.line.muted = true;
  const secondEnded = next(second.game, "status", ({ status }) => status === "ended");
  const third = join(t, "ed");
  assert.equal((await secondEnded).error.code, "Replaced");
  assert.equal(await third.game.ask("Earn"), 1);
  assert.deepEqual([second.line.sockets.length, third.line.sockets.length], [2, 1]);
});

test("attempts to reconnect spread over a span that doubles", async (t) => {
  const delays = [];
  t.mock.method(Math, "random", () => 0.5);
  t.mock.method(globalThis, "setTimeout", (attempt, delay) => void (delays.push(delay) < 4 && queueMicrotask(attempt)));
  const game = connect(() => Promise.reject(new Error("no token")), { firstDelay: 100, maxDelay: 500 });
  await next(game, "status", () => delays.length === 4);
  game.close();
  assert.deepEqual(delays, [50, 100, 200, 250]);
});
