import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { fstatSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { DowncityError } from "@downcity/workspace/protocol";
import { note, style } from "./output.ts";
import { stop_command } from "./signals.ts";

export const has_terminal = () => Boolean(process.stdin.isTTY && process.stderr.isTTY);

export const late_input = () =>
  new DowncityError(
    "INVALID_ARGUMENT",
    "Input began after the command had been told that there is none. Write it within a second, or use a pipe.",
  );

/**
 * All that is piped in, or "" if nothing is. With `required`, there is no other input to go on without it. With `exact`,
 * bytes that are not UTF-8 are refused rather than replaced.
 */
export async function read_piped({ required = false, exact = false, max_bytes = 32_000_000 } = {}): Promise<string> {
  if (process.stdin.isTTY) return "";
  if (!required && !(await starts_soon())) {
    if (!is_meant_as_input()) {
      process.stdin.unref().once("data", () => {
        const error = late_input();
        note(error.message);
        stop_command(error);
      });
      return "";
    }
    note(style("dim", "Waiting for piped input. If there is none, add </dev/null."));
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > max_bytes) {
      const remedy = "Save it in the project and name the file instead.";
      throw new DowncityError("INVALID_ARGUMENT", `The piped input is over ${max_bytes} bytes. ${remedy}`);
    }
    chunks.push(chunk);
  }
  const all = Buffer.concat(chunks);
  if (all.includes(0)) {
    throw new DowncityError("INVALID_ARGUMENT", "The piped input is binary data or UTF-16. Pipe in UTF-8 text.");
  }
  if (!exact || isUtf8(all)) return new TextDecoder().decode(all);
  throw new DowncityError("INVALID_ARGUMENT", "The piped input is not UTF-8. Convert it first, as with iconv.");
}

/** Node's `spawn` leaves a socket open on stdin whether or not it means to write. A shell's pipe is worth waiting for. */
export const is_meant_as_input = () => !fstatSync(0).isSocket();

/** Whether stdin has data, or has ended, within this time. */
export function starts_soon(ms = 1000): Promise<boolean> {
  const waiting = new AbortController();
  const { signal } = waiting;
  const started = once(process.stdin, "readable", { signal }).then(() => true);
  return Promise.race([started, delay(ms, false, { signal })]).finally(() => waiting.abort());
}

/** Asks on the terminal. Ctrl-C answers no, and interrupts as it would elsewhere. */
export async function confirm(message: string, signal?: AbortSignal): Promise<boolean> {
  const prompts = await import("@clack/prompts");
  const answer = await prompts.confirm({ message, initialValue: false, output: process.stderr, signal });
  if (prompts.isCancel(answer) && !signal?.aborted) interrupt();
  return answer === true;
}

/** Reads lines on the terminal. Ctrl-D gives none, and neither does Ctrl-C, which also interrupts. */
export function line_input(signal: AbortSignal) {
  const read = (prompt: string) =>
    new Promise<string | undefined>((resolve) => {
      const reader = createInterface({ input: process.stdin, output: process.stderr, signal });
      let typed: string | undefined;
      reader.on("SIGINT", () => {
        interrupt();
        reader.close();
      });
      reader.on("close", () => {
        if (typed === undefined) note("");
        resolve(typed);
      });
      reader.question(`${style("yellow", prompt)} `, (line) => {
        typed = line;
        reader.close();
      });
    });
  return { say: (...lines: string[]) => lines.forEach(note), read };
}

/** Listeners hear of it before the caller has its answer, so that a turn stops and does not go on with a refusal. */
function interrupt(): void {
  if (!process.emit("SIGINT", "SIGINT")) process.kill(process.pid, "SIGINT");
}
