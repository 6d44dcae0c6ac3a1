import { abortable } from "../async.ts";
import { DowncityError } from "../protocol/errors.ts";
import type { ExecRequest, ExecResult } from "../protocol/shell.ts";
import type { Env } from "../protocol/tool.ts";
import type { Launcher, ShellLimits } from "./launcher.ts";
import { Output } from "./output.ts";

/** As `timeout` of coreutils reports it. */
const TIMED_OUT = 124;

/** Runs one command to its end. The time that the sandbox takes to open does not count against the timeout. */
export async function exec(
  launcher: Launcher,
  limits: ShellLimits,
  request: ExecRequest & { env: Env },
  streams_whole: boolean,
): Promise<ExecResult> {
  const { cmd, workdir, env, signal, stdio, read_only, allow, timeout_ms = limits.timeout_ms } = request;
  if (typeof timeout_ms !== "number" || !(timeout_ms > 0)) {
    throw new DowncityError("INVALID_TOOL_INPUT", `"timeout_ms" must be a number above 0, but got ${timeout_ms}.`);
  }
  const output = new Output(limits.max_output_bytes, streams_whole, stdio?.on_bytes);
  output.listen(request.on_output);
  const { on_data } = output;
  const input = stdio?.input;
  const connections = launcher.connections_of({ cmd, on_data });
  using _questions = connections.allow_questions(request.user);
  const command = { cmd, workdir, env, signal, interactive: false, input, read_only, allow, on_data };
  const child = await launcher.start({ ...command, connections });
  let exit_code: number | undefined;
  try {
    exit_code = await connections.within(timeout_ms, abortable(child.exited, signal));
  } finally {
    if (exit_code === undefined) await child.kill();
    // There will be no result, so the listener gets the tail now.
    if (signal?.aborted && exit_code === undefined) output.take(false);
    launcher.throw_if_closed();
  }
  return { exit_code: exit_code ?? TIMED_OUT, ...output.take(false), timed_out: exit_code === undefined };
}
