import "../platform/globals.ts";
import "./raw-bytes.ts";
import { message_of } from "@downcity/workspace/protocol";
import { Bash, type BashOptions, type CommandName, getCommandNames } from "just-bash/browser";
import type { RunRequest, RunResult } from "../../wire/shell.ts";
import { connect } from "../platform/native.ts";
import { js_command, type Output, TEXT_COMMANDS } from "./commands.ts";
import { ShellFs } from "./fs.ts";
import { Jobs } from "./jobs.ts";
import { to_bytes } from "./raw-bytes.ts";

const COMMANDS = getCommandNames().filter((name) => name !== "html-to-markdown") as CommandName[];
/** The isolate's memory and the command's timeout bound the work, so just-bash's counts of steps are lifted. */
const UNCOUNTED = [
  "maxArrayElements",
  "maxAwkIterations",
  "maxCommandCount",
  "maxExecutionTimeMs",
  "maxGlobOperations",
  "maxInputBytes",
  "maxJqIterations",
  "maxLoopIterations",
  "maxOutputSize",
  "maxSedIterations",
  "maxTraversalEntries",
  "maxTraversalWork",
  "maxWorkUnits",
];
const SCRIPT_STOP_MS = 400;
const OUTPUT_CHUNK = 1024 * 1024;
const REFUSALS_SHOWN = 3;

let current = new AbortController();
const host = connect({ run, abort: () => current.abort() });

async function run({ cmd, cwd, env, max_file_bytes }: RunRequest): Promise<RunResult> {
  current = new AbortController();
  const fs = new ShellFs(host);
  // just-bash drops the result of the command that an abort interrupts, which is what shows where a script hung.
  const interrupted: Output[] = [];
  const keep_if_killed = (output: Output) => current.signal.aborted && interrupted.push(output);
  const make_bash = (place: Pick<BashOptions, "cwd" | "env">): Bash => {
    const bash = new Bash({
      ...place,
      fs,
      commands: COMMANDS,
      // just-bash answers $UID itself, whatever the environment holds.
      processInfo: /^\d+$/.test(env.UID ?? "") ? { uid: Number(env.UID) } : {},
      customCommands: [js_command(host, keep_if_killed), ...TEXT_COMMANDS, ...jobs.commands()],
      // `defenseInDepth` guards Node's globals, and an isolate has none.
      defenseInDepth: false,
      executionLimits: {
        ...Object.fromEntries(UNCOUNTED.map((name) => [name, 2 ** 40])),
        maxExtensionCleanupTimeMs: SCRIPT_STOP_MS,
        maxStringLength: max_file_bytes,
      },
    });
    bash.registerTransformPlugin(jobs.transform((source) => bash.transform(source).ast));
    return bash;
  };
  const jobs = new Jobs(make_bash);

  const result = await make_bash({ cwd, env })
    .exec(cmd, { rawScript: true, signal: current.signal })
    .catch((error) => ({ stdout: "", stderr: `bash: ${message_of(error)}\n`, exitCode: 1 }));

  const outputs = [result, ...interrupted, jobs.take_output()];
  const stderr = outputs.map((output) => output.stderr).join("");
  const refusals = stderr ? [...fs.refusals].filter((text) => !stderr.includes(text)).slice(0, REFUSALS_SHOWN) : [];
  send("stdout", outputs.map((output) => output.stdout).join(""), max_file_bytes);
  send("stderr", stderr + refusals.map((text) => `sandbox: ${text}\n`).join(""), max_file_bytes);
  return { exit_code: result.exitCode, reusable: !jobs.running };
}

function send(stream: "stdout" | "stderr", text: string, max_bytes: number): void {
  const bytes = to_bytes(text);
  const size = Math.min(OUTPUT_CHUNK, max_bytes);
  for (let at = 0; at < bytes.length; at += size) host.notify("output", stream, bytes.subarray(at, at + size));
}
