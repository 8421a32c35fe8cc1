// Applies patches that the Go tests made to the JavaScript mirror. It takes the name of a check, and its steps on standard input.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const source = readFileSync(new URL("../../../../gateway/client/mirror.js", import.meta.url));
const { Mirror, keyOf } = await import(`data:text/javascript;base64,${source.toString("base64")}`);
const steps = JSON.parse(readFileSync(0, "utf8")).map((step) => ({ ...step, Patch: Buffer.from(step.Patch, "base64") }));
const mirror = new Mirror();

const checks = {
  // The views and a copy that is kept from the changes alone both equal what Go expects.
  history() {
    const copy = new Map();
    mirror.onChange((changes) => {
      assert.equal(new Set(changes.map((change) => change.key)).size, changes.length, "a row changes once in a patch");
      for (const { key, before, after } of changes) {
        assert.equal(before, copy.get(key));
        after ? copy.set(key, after) : copy.delete(key);
      }
    });
    let first;
    for (const { Patch, Tick, Want } of steps) {
      mirror.apply(Patch);
      const want = new Map(Object.entries(Want).map(([key, row]) => [BigInt(key), row]));
      assert.deepEqual(mirror.views.things, want);
      assert.deepEqual(copy, want);
      assert.equal(mirror.tick, Tick);
      assert.equal(mirror.views.things, (first ??= mirror.views.things));
    }
  },

  kinds() {
    mirror.apply(steps[0].Patch);
    const want = {
      Yes: true,
      Small: -128,
      Ints: [0, -1, 2 ** 53 - 1, -(2 ** 53 - 1), 2n ** 53n, -(2n ** 63n)],
      Signed: [-(2n ** 63n), 2n ** 63n - 1n, -1n],
      Unsigned: [0n, 2n ** 53n + 1n, 2n ** 64n - 1n],
      Single: Math.fround(0.1),
      Double: -Infinity,
      text: "\ufeffgrüß",
      Bytes: new Uint8Array([0, 255]),
      Digest: new Uint8Array([1, 2]),
      When: "2030-01-02T03:04:05Z",
      Some: { X: 1, Y: -2 },
      None: null,
      ByName: new Map([["__proto__", 1], ["b", 2]]),
      ByPlace: new Map([["[3,4]", "here"]]),
      X: 5,
      Y: 6,
    };
    assert.deepEqual(mirror.views.kinds.get(keyOf({ X: 7, Y: -8 })), want);
    mirror.apply(steps[1].Patch);
    assert.deepEqual(mirror.views.kinds.get(keyOf([7, -8])), { ...want, Yes: false, Y: 600 });
  },

  badPatches() {
    const [reset, update] = steps.map((step) => step.Patch);
    assert.throws(() => mirror.apply(update), /needs a reset/);
    mirror.apply(reset);
    const before = structuredClone(mirror.views.kinds);
    assert.throws(() => mirror.apply(update.subarray(0, -1)), /ends too soon/);
    assert.deepEqual(mirror.views.kinds, before);
    assert.throws(() => mirror.apply(update), /needs a reset/);
    assert.throws(() => mirror.apply(Buffer.from(reset.toString("latin1").replace('"version":1', '"version":2'), "latin1")), /version 2/);
    mirror.apply(reset);
    mirror.apply(update);
  },
};
checks[process.argv[2]]();
