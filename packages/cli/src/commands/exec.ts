import { isAbsolute, relative, sep } from "node:path";
import type { ExecResult, OutputChunk } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import { call_directly, open_for_call } from "../host/direct.ts";
import type { Flags } from "../program.ts";
import { read_piped } from "../terminal/input.ts";
import { data_for, note, print_json, wait_for_readers } from "../terminal/output.ts";
import { shell_word } from "../terminal/text.ts";

/** As a shell reports a command that SIGPIPE ended. */
const BROKEN_PIPE = 141;

export default async function exec(words: string[], flags: Flags & { timeout?: number }): Promise<number> {
  // Several words are a program and its arguments, which the user's own shell has already split.
  const cmd = words.length > 1 ? words.map(shell_word).join(" ") : (words[0] ?? (await read_piped({ required: true })));
  if (cmd.trim() === "") throw new DowncityError("INVALID_ARGUMENT", "Give a command, as in: downcity exec 'ls -l'");
  await using host = await open_for_call(flags, { stream_whole_output: !flags.json });
  const { workspace } = host.agent();
  if (!workspace.shell) {
    const remedy = "Add `sandbox:` to it, or pass --sandbox local.";
    throw new DowncityError("CONFIG_INVALID", `${host.config_path} names no sandbox to run commands in. ${remedy}`);
  }

  wait_for_readers();
  const unread = new AbortController();
  process.stdout.once("error", (error) => unread.abort(error));
  let streamed = false;
  let is_damaged = false;
  const write = ({ stream, text }: OutputChunk) => {
    if (unread.signal.aborted) return;
    streamed = true;
    is_damaged ||= stream === "stdout" && !process.stdout.isTTY && text.includes("\uFFFD");
    process[stream].write(data_for(process[stream], text));
  };
  const here = relative(workspace.path, process.cwd());
  const is_inside = here !== "" && here.split(sep)[0] !== ".." && !isAbsolute(here);
  const input = { cmd, ...(is_inside && { workdir: here }), ...(flags.timeout && { timeout_ms: flags.timeout }) };
  const call = { name: "shell_exec", input, signal: unread.signal, on_output: flags.json ? undefined : write };
  const result = (await call_directly(host, call).catch((error) => {
    if (unread.signal.reason?.code !== "EPIPE") throw error;
  })) as ExecResult | undefined;
  if (!result) return BROKEN_PIPE;

  if (flags.json) print_json(result);
  else if (!streamed) for (const stream of ["stdout", "stderr"] as const) write({ stream, text: result[stream] ?? "" });
  if (is_damaged) note("Bytes that are not UTF-8 text became U+FFFD. To keep them, redirect inside the command.");
  if (result.timed_out) note("The command timed out. Give it longer with --timeout <ms>.");
  return result.exit_code;
}
