// @ts-check
// JSON in which whole numbers stay exact. JSON.parse rounds them past 2^53, and JSON.stringify refuses a bigint. So such a
// number passes through both as a string, behind a random mark that no other string begins with.

const mark = crypto.getRandomValues(new Uint32Array(4)).join("-") + ":";
const marked = new RegExp(`"${mark}(-?\\d+)"`, "g");
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * A whole number that a number cannot hold exactly comes out as a bigint.
 * @param {string} text
 */
export function parse(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const quoted = text.replace(stringOrNumber, (token) => (/^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token));
  return JSON.parse(quoted, (_, value) => (typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value));
}

/**
 * It throws on NaN and the infinities, which JSON.stringify would turn into null, and the gateway into 0.
 * @param {unknown} value
 */
export function stringify(value) {
  const text = JSON.stringify(value, (key, item) => {
    if (typeof item === "number" && !Number.isFinite(item)) throw new TypeError(`"${key}" is ${item}, which JSON cannot carry`);
    return typeof item === "bigint" ? mark + item : item;
  });
  return text.replace(marked, "$1");
}
