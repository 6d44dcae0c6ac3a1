// The standard globals that a bare isolate lacks. Every guest program imports this first.
import "core-js/stable/atob.js";
import "core-js/stable/btoa.js";
import "core-js/stable/dom-exception/index.js";
import "core-js/stable/structured-clone.js";
import "core-js/stable/url/index.js";
import { AbortController, AbortSignal } from "./abort.ts";
import { Buffer } from "./buffer.ts";
import { crypto } from "./crypto.ts";
import { TextDecoder, TextEncoder } from "./text.ts";
import { timer_globals } from "./timers.ts";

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
