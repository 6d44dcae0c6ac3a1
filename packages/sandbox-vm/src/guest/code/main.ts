// Runs one script of the model's. The host decides which calls may run.
import "../platform/globals.ts";
import { message_of, with_contents } from "@downcity/plugin-api";
import type { CodeRequest } from "../../wire/code.ts";
import { connect, hooks, native } from "../platform/native.ts";
import { CallQueue } from "./calls.ts";

const queue = new CallQueue();
const crash = Promise.withResolvers<never>();
hooks.unhandled = crash.reject;

function to_json(value: unknown): string | undefined {
  return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : with_contents(item)));
}

function print(...values: unknown[]): void {
  const texts = values.map((value) => (Object(value) === value ? to_json(value) : String(value)));
  host.notify("print", texts.join(" "));
}

function function_for({ name, read_only }: CodeRequest["tools"][number]) {
  return async (given: unknown = {}) => {
    // The script may change its object while the call waits.
    const input = JSON.parse(to_json(given) ?? "{}");
    // Only now does the stack hold the script's line.
    const { stack } = new Error();
    return await queue
      .run(read_only, () => host.call("call", { name, input }))
      .catch((error) => Promise.reject(Object.assign(error, { stack })));
  };
}

async function run({ code, tools }: CodeRequest): Promise<unknown> {
  Object.assign(globalThis, {
    tools: Object.fromEntries(tools.map((tool) => [tool.name, function_for(tool)])),
    console: { log: print, info: print, debug: print, warn: print, error: print, table: print, dir: print },
  });
  const source = native("strip_types", `(async () => {${code}\n})`);
  // biome-ignore lint/security/noGlobalEval: running the script is what this isolate is for.
  const value = await globalThis.eval(`${source}\n//# sourceURL=script`)();
  await queue.drained();
  return JSON.parse(to_json(value) ?? "null");
}

const host = connect({
  run: (request: CodeRequest) =>
    Promise.race([run(request), crash.promise]).catch((error) => {
      queue.drop_waiting();
      const line = /\bscript:(\d+)/.exec(Object(error).stack)?.[1];
      throw new Error(`The script failed${line ? ` at line ${line}` : ""}: ${message_of(error)}`);
    }),
});
