/**
 * Runs in a new isolate before anything else, with `$0` a Reference to the child's natives and `$1` the size limit.
 * Guest code that got hold of any isolated-vm object could take over the process. So the Reference stays in this
 * closure, is given only values that run no code when copied and options with no prototype, and call sites are hidden.
 */
export const BRIDGE = `"use strict";
const { apply } = Reflect;
const { applySyncPromise } = $0;
const { RangeError, TypeError } = globalThis;
const byte_length = Object.getOwnPropertyDescriptor(ArrayBuffer.prototype, "byteLength").get;
const options = { __proto__: null, arguments: { __proto__: null, copy: true } };
Object.defineProperty(Error, "prepareStackTrace", { get() {}, set() {}, configurable: false });

// Their memory is not counted against the isolate's limit.
delete globalThis.WebAssembly;
delete globalThis.SharedArrayBuffer;

globalThis.downcity_native = (name, value, bytes) => {
  if (typeof name !== "string" || (typeof value !== "string" && typeof value !== "number")) throw new TypeError();
  const size = name.length + (typeof value === "string" ? value.length : 0) +
    (bytes === undefined ? 0 : apply(byte_length, bytes, []));
  if (size > $1) throw new RangeError(size + " bytes are too many to leave the isolate at once; the limit is " + $1 + ".");
  return apply(applySyncPromise, $0, [undefined, [name, value, bytes], options]);
};`;
