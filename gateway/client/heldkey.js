// @ts-check

/** @import { Client, HoldOptions } from "./greenroom.js" */

/** Lets a key repeat at its full rate on a slow line, and bounds how far it runs on after its release when the line stalls. */
const maxUnanswered = 3;

/**
 * Presses a key now, and again and again until it is released. The server holds no key, so none can stick there.
 * @param {Pick<Client, "press" | "status">} client
 * @param {string} key
 * @param {HoldOptions} options
 * @returns {() => void} What releases it.
 */
export function holdKey(client, key, { every = 100, onError = () => {} }) {
  if (!(every >= 1 && every < 2 ** 31)) throw new RangeError(`a held key repeats every ${every} milliseconds, which must be 1 or more`);
  let unanswered = 0;

  async function press() {
    unanswered++;
    try {
      await client.press(key);
    } catch (error) {
      onError(/** @type {Parameters<typeof onError>[0]} */ (error));
    } finally {
      unanswered--;
    }
  }

  function repeat() {
    if (client.status === "ended") clearInterval(timer);
    else if (client.status === "connected" && unanswered < maxUnanswered) press();
  }

  const timer = setInterval(repeat, every);
  press();
  return () => clearInterval(timer);
}
