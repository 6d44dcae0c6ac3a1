import {
  type CallContext,
  type ContentResult,
  DowncityError,
  is_downcity_error,
  message_of,
} from "@downcity/plugin-api";
import { z } from "zod";
import { Countdown } from "../parent/countdown.ts";
import type { Guest } from "../parent/guest.ts";
import { IsolateLauncher } from "../parent/launcher.ts";
import type { CodeRequest } from "../wire/code.ts";
import type { Options } from "./options.ts";

const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const CALL = z.object({ name: z.string(), input: z.unknown() });
const CONTENT = z.object({ type: z.literal("content"), parts: z.array(z.unknown()) });

/** Each script has a process of its own, so that nothing it does to its isolate can end another's. */
export async function run_code(code: string, context: CallContext<Options>): Promise<string | ContentResult> {
  const { options, plugin_name, signal } = context;
  const { memory_mb, busy_ms, timeout_ms, max_calls, max_output_bytes } = options;
  const tools = (await context.list_tools())
    .filter(({ source }) => source !== `plugin:${plugin_name}`)
    .map(({ name, read_only }) => ({ name, read_only }));
  const printed: string[] = [];
  const succeeded: string[] = [];
  const running = new Set<Promise<unknown>>();
  let [calls, bytes] = [0, 0];
  let guest: Guest | undefined;

  function stop(fault: string, code = "SCRIPT_FAILED"): DowncityError {
    const error = new DowncityError(code, `The script was stopped, as it ${fault}.`);
    guest?.end(error);
    return error;
  }
  const clock = new Countdown(timeout_ms, () => stop(`ran for its timeout_ms of ${timeout_ms}`, "ISOLATE_TIMEOUT"));

  function print(text: string): void {
    bytes += Buffer.byteLength(text) + 1;
    if (bytes > max_output_bytes) throw stop(`passed its max_output_bytes of ${max_output_bytes}`);
    printed.push(text);
  }

  async function call({ name, input }: z.output<typeof CALL>): Promise<unknown> {
    if (++calls > max_calls) throw stop(`passed its max_calls of ${max_calls}`);
    if (!tools.some((tool) => tool.name === name)) throw stop("called a tool that it was not given");
    context.report({ stream: "stdout", text: `${name}\n` });
    const result = context.call_tool({ name, input }).then((output) => {
      succeeded.push(name);
      return output;
    });
    running.add(result);
    clock.pause();
    return result.finally(() => {
      running.delete(result);
      if (running.size === 0 && guest?.alive) clock.resume();
    });
  }

  const launcher = new IsolateLauncher();
  const abort = () => guest?.end(signal.reason);
  try {
    const handlers = { print: (text: unknown) => print(String(text)), call: (it: unknown) => call(CALL.parse(it)) };
    guest = await launcher.start("code", { memory_mb, busy_ms, max_message_bytes: MAX_MESSAGE_BYTES }, handlers);
    signal.throwIfAborted();
    signal.addEventListener("abort", abort);
    clock.resume();
    const value = await guest.call("run", { code, tools } satisfies CodeRequest);
    if (CONTENT.safeParse(value).success) {
      const { parts } = value as ContentResult;
      return { type: "content", parts: [...printed.map((text) => ({ type: "text" as const, text })), ...parts] };
    }
    if (value !== null) print(typeof value === "string" ? value : JSON.stringify(value));
    return printed.length > 0 ? printed.join("\n") : `The script printed and returned nothing. ${tally(succeeded)}`;
  } catch (cause) {
    guest?.end();
    // The model has to know all that took effect.
    await Promise.allSettled(running);
    const lines = [message_of(cause), tally(succeeded), ...(printed.length > 0 ? ["It had printed:"] : [])];
    const code = is_downcity_error(cause) ? cause.code : "SCRIPT_FAILED";
    throw new DowncityError(code, lines.concat(printed).join("\n"), { cause });
  } finally {
    signal.removeEventListener("abort", abort);
    clock.pause();
    await launcher.close();
  }
}

function tally(names: readonly string[]): string {
  const counts = [...Map.groupBy(names, String)].map(([name, all]) => `${all.length} of ${name}`);
  return `Calls that succeeded: ${counts.join(", ") || "none"}.`;
}
