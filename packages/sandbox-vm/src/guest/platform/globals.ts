// The standard globals that a bare isolate lacks. Every guest program imports this first.
import "core-js/stable/atob.js";
import "core-js/stable/btoa.js";
import "core-js/stable/dom-exception/index.js";
import "core-js/stable/structured-clone.js";
import "core-js/stable/url/index.js";
import { Buffer } from "buffer";
import { AbortController, AbortSignal } from "./abort.ts";
import { crypto } from "./crypto.ts";
import { decode, TextDecoder, TextEncoder, to_latin1 } from "./text.ts";
import { timer_globals } from "./timers.ts";

// The `buffer` package builds text a character at a time, which takes tens of times the memory of the bytes.
const to_string = Buffer.prototype.toString;
Buffer.prototype.toString = function (this: Buffer, encoding = "utf8", start?: number, end?: number) {
  if (/^utf-?8$/i.test(encoding)) return decode(this.subarray(start, end));
  if (/^(latin1|binary)$/i.test(encoding)) return to_latin1(this.subarray(start, end));
  return to_string.call(this, encoding, start, end);
};

const timeOrigin = Date.now();

Object.assign(globalThis, timer_globals, {
  AbortController,
  AbortSignal,
  Buffer,
  TextDecoder,
  TextEncoder,
  crypto,
  performance: { timeOrigin, now: () => Date.now() - timeOrigin },
});
