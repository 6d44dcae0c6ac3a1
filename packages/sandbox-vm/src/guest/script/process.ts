// The `process` and `console` globals. Import this before any package that expects them.
import { EventEmitter } from "events";
import { format, inspect } from "node-inspect-extracted";
import { call_sync, read_stdin, write_output } from "./host.ts";

function output(stream: "stdout" | "stderr") {
  return Object.assign(new EventEmitter(), {
    isTTY: false,
    write(data: string | Uint8Array, ...rest: unknown[]): boolean {
      write_output(stream, data);
      const done = rest.at(-1);
      if (typeof done === "function") queueMicrotask(() => done());
      return true;
    },
  });
}

/** All of the input is there from the start, so it arrives as one chunk. */
class Stdin extends EventEmitter {
  readonly isTTY = false;
  #encoding: BufferEncoding | undefined;
  #flowing = false;

  setEncoding(encoding: BufferEncoding): this {
    this.#encoding = encoding;
    return this;
  }

  override on(event: string, listener: (...args: unknown[]) => void): this {
    if (event === "data") this.resume();
    return super.on(event, listener);
  }

  resume(): this {
    if (this.#flowing) return this;
    this.#flowing = true;
    setImmediate(async () => {
      for await (const chunk of this) this.emit("data", chunk);
      this.emit("end");
      this.emit("close");
    });
    return this;
  }

  async *[Symbol.asyncIterator]() {
    const bytes = read_stdin();
    if (bytes.length > 0) yield this.#encoding ? bytes.toString(this.#encoding) : bytes;
  }
}

let exiting = false;

export const process = Object.assign(new EventEmitter(), {
  argv: ["js"],
  env: {} as Record<string, string>,
  exitCode: undefined as number | undefined,
  platform: "linux",
  versions: {},
  stdin: new Stdin(),
  stdout: output("stdout"),
  stderr: output("stderr"),
  cwd: () => "/",
  nextTick: (run: (...args: unknown[]) => void, ...args: unknown[]) => queueMicrotask(() => run(...args)),
  hrtime: { bigint: () => BigInt(performance.now()) * 1_000_000n },
  emitWarning: (warning: unknown) => console.warn(String(warning)),

  exit(code?: number): never {
    process.exitCode = code ?? process.exitCode ?? 0;
    if (!exiting) {
      exiting = true;
      process.emit("exit", process.exitCode);
    }
    // The host frees the isolate, so this call never returns.
    for (;;) call_sync("exit", Number(process.exitCode));
  },
});

let indent = "";
const counts = new Map<string, number>();
const started = new Map<string, number>();
const print =
  (stream: "stdout" | "stderr") =>
  (...args: unknown[]) =>
    void process[stream].write(`${format(...args).replace(/^/gm, indent)}\n`);

export const console = {
  log: print("stdout"),
  info: print("stdout"),
  debug: print("stdout"),
  table: print("stdout"),
  warn: print("stderr"),
  error: print("stderr"),
  trace: (...args: unknown[]) => console.error(Object.assign(new Error(format(...args)), { name: "Trace" }).stack),
  dir: (value: unknown, options?: object) => console.log("%s", inspect(value, options)),
  assert(holds: unknown, ...args: unknown[]) {
    if (!holds) console.error("%s", args.length > 0 ? `Assertion failed: ${format(...args)}` : "Assertion failed");
  },
  count: (label = "default") => console.log("%s:", label, counts.set(label, (counts.get(label) ?? 0) + 1).get(label)),
  time: (label = "default") => void started.set(label, Date.now()),
  timeEnd: (label = "default") => console.log("%s: %dms", label, Date.now() - (started.get(label) ?? Number.NaN)),
  group(...args: unknown[]) {
    if (args.length > 0) console.log(...args);
    indent += "  ";
  },
  groupEnd() {
    indent = indent.slice(2);
  },
};

Object.assign(globalThis, { process, console, global: globalThis });
