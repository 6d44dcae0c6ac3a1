import { message_of } from "@downcity/workspace";
import { z } from "zod";
import type { IsolateLauncher } from "../parent/launcher.ts";
import type { Handlers } from "../wire/peer.ts";
import { isolate_limits, type VmLimits } from "./limits.ts";

export const STREAM = z.enum(["stdout", "stderr"]);
/** As a shell reports SIGKILL. */
export const KILLED = 137;

interface ScriptRun {
  launcher: IsolateLauncher;
  files: Handlers;
  limits: VmLimits;
  /** The shell's ScriptRequest, which the host only passes on. */
  request: unknown;
  stdin: Uint8Array | undefined;
  signal: AbortSignal;
}

/**
 * Runs `js` in a fresh isolate, so that a script can neither touch the interpreter nor leave anything for the next one.
 * Its output is kept here, where it outlives the isolate, and returned as Latin-1 text.
 */
export async function run_script({ launcher, files, limits, request, stdin, signal }: ScriptRun) {
  const output = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] };
  let size = 0;
  let exit_code: number | undefined;

  const guest = await launcher.start("script", isolate_limits(limits), {
    ...files,
    stdin: () => stdin ?? new Uint8Array(),
    output(stream: unknown, bytes = new Uint8Array()) {
      size += bytes.length;
      if (size <= limits.max_file_bytes) output[STREAM.parse(stream)].push(Buffer.from(bytes));
      else guest.end(new Error(`The output passed the sandbox's max_file_bytes of ${limits.max_file_bytes}.`));
    },
    exit(code: unknown) {
      exit_code = z.int().catch(1).parse(code) & 0xff;
      guest.end();
    },
  });
  if (signal.aborted) guest.end();
  signal.addEventListener("abort", () => guest.end());

  const failure = await guest.call("run", request).catch((error) => error);
  guest.end();
  if (exit_code === undefined && !signal.aborted) output.stderr.push(Buffer.from(`js: ${message_of(failure)}\n`));
  const text = (chunks: Uint8Array[]) => Buffer.concat(chunks).toString("latin1");
  return { exit_code: exit_code ?? KILLED, stdout: text(output.stdout), stderr: text(output.stderr) };
}
