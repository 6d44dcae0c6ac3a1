import assert from "assert/";
import events from "events";
import { format, formatWithOptions, inspect } from "node-inspect-extracted";
import path from "path-browserify";
import util from "util/";
import { fs, promises } from "./fs.ts";
import { console, process } from "./process.ts";
import { test } from "./test.ts";
import { fileURLToPath, pathToFileURL } from "./url.ts";

function isDeepStrictEqual(actual: unknown, expected: unknown): boolean {
  try {
    assert.deepStrictEqual(actual, expected);
    return true;
  } catch {
    return false;
  }
}

// Failed assertions then show values as Node does.
Object.assign(util, { format, formatWithOptions, inspect, isDeepStrictEqual, TextDecoder, TextEncoder });

/** The Node modules that a script can import, without their `node:`. `module` is added by the loader. */
export const BUILTINS: Record<string, object> = {
  assert,
  "assert/strict": assert.strict,
  buffer: { Buffer, atob, btoa },
  console,
  events,
  fs,
  "fs/promises": promises,
  os: { EOL: "\n", platform: () => "linux", tmpdir: () => "/tmp", homedir: () => process.env.HOME },
  path: Object.assign(path, { posix: path }),
  "path/posix": path,
  process,
  test,
  timers: { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate },
  "timers/promises": {
    setTimeout: (ms: number, value: unknown) => new Promise((resolve) => setTimeout(resolve, ms, value)),
    setImmediate: (value: unknown) => new Promise((resolve) => setImmediate(resolve, value)),
  },
  url: { URL, URLSearchParams, fileURLToPath, pathToFileURL },
  util,
};
