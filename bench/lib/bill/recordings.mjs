// Reads the recorded sessions. Each line is a step: `{ user?, text, calls: [{ tool, input, output, failed }], pause }`.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** What the recording agent added to a result, which is no part of the file or of the command's output. */
const READ_NOTE = /\n\n\.\.\. \(\d+ more lines not shown\.[^\n]*$/;
const EXIT_NOTE = /(?:^|\n\n)Command (?:exited with code (\d+)|aborted)$/;

/** Keeps a file inside the project, and keeps it from being taken for the project's instructions. */
const staged_path = (path) => path.replace(/^[~/]+/, "").replace(/(AGENTS|CLAUDE)\.md$/, "NOTES.md");

function tidy_call({ tool, input, output = "", failed }) {
  if (tool !== "bash")
    return { tool, input: { ...input, path: staged_path(input.path) }, output: output.replace(READ_NOTE, "") };
  if (!failed) return { tool, input, output, exit_code: 0 };
  return { tool, input, output: output.replace(EXIT_NOTE, ""), exit_code: Number(output.match(EXIT_NOTE)?.[1] ?? 1) };
}

/** The steps of these files as one session. Each step gets `seconds`, its time since the start. */
function session_of(folder, name, files) {
  const lines = files.flatMap((file) => readFileSync(join(folder, file), "utf8").trim().split("\n"));
  let seconds = 0;
  const steps = lines.map((line) => {
    const step = JSON.parse(line);
    seconds += step.pause;
    return { ...step, seconds, calls: step.calls.map(tidy_call) };
  });
  return { name, steps };
}

/** Each piece of work is a list of sessions, which are billed together and share no cache. */
export function recorded_work(folder) {
  const files = (prefix) =>
    readdirSync(folder)
      .filter((file) => file.startsWith(prefix) && file.endsWith(".jsonl"))
      .sort();
  const each = (prefix) => files(prefix).map((file) => session_of(folder, file.replace(".jsonl", ""), [file]));
  const half = (parity) => files("short-").filter((_, index) => index % 2 === parity);
  return {
    long: () => each("long-"),
    short: () => each("short-"),
    chain: () => [session_of(folder, "chain", files("short-"))],
    halves: () => [0, 1].map((parity) => session_of(folder, `half-${parity + 1}`, half(parity))),
  };
}
