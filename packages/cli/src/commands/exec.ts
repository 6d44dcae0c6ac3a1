import { isAbsolute, relative, sep } from "node:path";
import type { ExecResult, OutputChunk } from "@downcity/plugin-api";
import { DowncityError, type Sandbox } from "@downcity/workspace/protocol";
import { call_directly, open_for_call } from "../host/direct.ts";
import type { Flags } from "../host/open.ts";
import { is_meant_as_input, late_input, read_piped, starts_soon } from "../terminal/input.ts";
import { note, print_json } from "../terminal/output.ts";
import { OutputRelay } from "../terminal/relay.ts";
import { plain, shell_word } from "../terminal/text.ts";

/** As a shell reports a command that SIGPIPE ended. */
const BROKEN_PIPE = 141;

export default async function exec(words: string[], flags: Flags & { timeout?: number }): Promise<number> {
  // Several words are a program and its arguments, which the user's own shell has already split.
  const cmd =
    words.length > 1
      ? words.map(shell_word).join(" ")
      : (words[0] ?? (await read_piped({ required: true, exact: true })));
  if (cmd.trim() === "") throw new DowncityError("INVALID_ARGUMENT", "Give a command, as in: downcity exec 'ls -l'");
  await using host = await open_for_call(flags);
  const { workspace } = host.agent();
  if (!workspace.shell) {
    const remedy = "Add `sandbox:` to it, or pass --sandbox local.";
    throw new DowncityError("CONFIG_INVALID", `${host.config_path} names no sandbox to run commands in. ${remedy}`);
  }

  const relay = new OutputRelay();
  const { signal, on_bytes, on_redacted } = relay;
  const stdin = words.length > 0 ? await piped_input(workspace.shell.sandbox, relay) : undefined;
  const stdio = { input: stdin, ...(!flags.json && { on_bytes, on_redacted }) };
  const on_output = flags.json ? undefined : ({ text }: OutputChunk) => void process.stderr.write(plain(text));
  const here = relative(workspace.path, process.cwd());
  const is_inside = here !== "" && here.split(sep)[0] !== ".." && !isAbsolute(here);
  const input = { cmd, ...(is_inside && { workdir: here }), ...(flags.timeout && { timeout_ms: flags.timeout }) };
  let result: ExecResult;
  try {
    result = (await call_directly(host, { name: "shell_exec", input, signal, stdio, on_output })) as ExecResult;
    signal.throwIfAborted();
  } catch (error) {
    if (signal.reason?.code === "EPIPE") return BROKEN_PIPE;
    // Any other failure to write has been reported, as it is for every command.
    if (signal.reason?.syscall === "write") return 1;
    throw error;
  } finally {
    // Input that is still open would keep this process alive.
    if (!process.stdin.isTTY) process.stdin.destroy();
  }

  if (flags.json) {
    print_json(result);
    if (result.stdout?.includes("\uFFFD")) note("In JSON, bytes that are not UTF-8 become U+FFFD. Leave out --json.");
  } else if (!relay.has_written) {
    for (const stream of ["stdout", "stderr"] as const) on_bytes(stream, Buffer.from(result[stream] ?? ""));
  }
  if (relay.is_redacted && !process.stdout.isTTY) {
    note("A secret in the output was masked. To keep it, redirect to a file inside the command.");
  }
  if (result.timed_out) note("The command timed out. Give it longer with --timeout <ms>.");
  return result.exit_code;
}

/** A terminal is not passed on, as approvals are asked there. */
async function piped_input(
  { name, capabilities }: Sandbox,
  relay: OutputRelay,
): Promise<AsyncIterable<Uint8Array> | undefined> {
  if (process.stdin.isTTY) return undefined;
  if (capabilities.input) return is_meant_as_input() ? process.stdin : unless_silent(relay);
  const lack = `The ${name} sandbox gives commands no input`;
  if (!(await starts_soon(250)) && is_meant_as_input()) note(plain(`${lack}, so the pipe is not read.`));
  if (process.stdin.readableLength === 0) return undefined;
  const remedy = "Have the command read a file in the project, or add </dev/null if it needs none.";
  throw new DowncityError("INVALID_ARGUMENT", `${lack}, and some was piped in. ${remedy}`);
}

/** A parent that leaves a socket open and writes nothing must not make `cat` wait for ever. */
async function* unless_silent(relay: OutputRelay): AsyncIterable<Uint8Array> {
  if (await starts_soon()) return yield* process.stdin;
  process.stdin.once("data", () => relay.stop(late_input()));
}
