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
 * It throws on NaN and the infinities, which JSON.stringify would turn into null, and the gateway into 0. It writes a Map as an
 * object, a Set as an array and bytes in base64, which is how Go reads them.
 * @param {unknown} value
 */
export function stringify(value) {
  const text = JSON.stringify(value, function (key, item) {
    if (typeof item === "number" && !Number.isFinite(item)) throw new TypeError(`"${key}" is ${item}, which JSON cannot carry`);
    if (typeof item === "bigint" || isLargeInteger(item)) return mark + BigInt(item);
    if (this[key] instanceof Uint8Array) return base64(this[key]); // in item, the toJSON of Node's Buffer has replaced the bytes
    if (item instanceof ArrayBuffer) return base64(new Uint8Array(item));
    if (item instanceof DataView) return base64(new Uint8Array(item.buffer, item.byteOffset, item.byteLength));
    if (item instanceof Map) return objectOf(item, key);
    if (item instanceof Set || ArrayBuffer.isView(item)) return [.../** @type {Iterable<unknown>} */ (item)];
    return item;
  });
  return text.replace(marked, "$1");
}

/**
 * Reports whether a number is past 2^53 and fits 64 bits. JSON.stringify would end it with zeros in place of its last digits.
 * @param {unknown} item
 */
function isLargeInteger(item) {
  return typeof item === "number" && Math.abs(item) > Number.MAX_SAFE_INTEGER && item >= -(2 ** 63) && item < 2 ** 64;
}

/** @param {Uint8Array} bytes */
function base64(bytes) {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @param {Map<any, unknown>} map @param {string} field */
function objectOf(map, field) {
  const object = Object.create(null); // so that "__proto__" is a key like any other
  for (const [key, value] of map) {
    if (typeof key !== "string" && typeof key !== "bigint" && !Number.isInteger(key)) {
      throw new TypeError(`"${field}" is a Map with a key that is neither a string nor a whole number, which JSON cannot carry`);
    }
    const name = typeof key === "string" ? key : String(BigInt(key));
    if (name in object) throw new TypeError(`"${field}" is a Map that has the key "${name}" twice`);
    object[name] = value;
  }
  return object;
}
