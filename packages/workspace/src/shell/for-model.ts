// A command's result as the model reads it.
import type { SandboxCapabilities } from "../protocol/sandbox.ts";
import type { ExecResult } from "../protocol/shell.ts";
import type { OutputChunk } from "../protocol/tool.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { confinement_hint } from "./hints.ts";
import { as_on_screen } from "./screen.ts";
import type { ListedSession, SessionReport, SessionStatus } from "./sessions.ts";

type Stream = OutputChunk["stream"];
type Streams = Record<Stream, string>;

/** After so many changes of stream, the rest of stdout comes before the rest of stderr. */
const MAX_RUNS = 10_000;

const orders = new WeakMap<object, LineOrder>();

/**
 * Records the order in which the lines of stdout and stderr arrived. It keeps only counts, so merging the streams by it
 * cannot bring back text that hooks or masks removed.
 */
class LineOrder {
  readonly #runs: { stream: Stream; lines: number }[] = [];
  readonly #is_in_line = { stdout: false, stderr: false };

  note({ stream, text }: OutputChunk): void {
    let lines = this.#is_in_line[stream] ? 0 : 1;
    for (let at = text.indexOf("\n"); at !== -1 && at < text.length - 1; at = text.indexOf("\n", at + 1)) lines++;
    this.#is_in_line[stream] = !text.endsWith("\n");
    const last = this.#runs.at(-1);
    if (last?.stream === stream) last.lines += lines;
    else if (lines > 0 && this.#runs.length < MAX_RUNS) this.#runs.push({ stream, lines });
  }

  merge(streams: Streams): string {
    const left = { ...streams };
    const all = Number.POSITIVE_INFINITY;
    const rest = (["stdout", "stderr"] as const).map((stream) => ({ stream, lines: all }));
    const pieces = [...this.#runs, ...rest].flatMap(({ stream, lines }) => {
      const text = left[stream];
      let end = 0;
      for (let n = 0; n < lines && end < text.length; n++) end = text.indexOf("\n", end) + 1 || text.length;
      left[stream] = text.slice(end);
      return text.slice(0, end) || [];
    });
    return pieces.map((piece, index) => (index < pieces.length - 1 ? with_line_end(piece) : piece)).join("");
  }
}

/** Remembers the order of what `run` reports, for the text of its result. */
export async function in_order<Result extends object>(
  context: WorkspaceToolContext,
  run: (context: WorkspaceToolContext) => Promise<Result>,
): Promise<Result> {
  const order = new LineOrder();
  const report = (chunk: OutputChunk) => {
    order.note(chunk);
    context.report(chunk);
  };
  const result = await run({ env: context.env, signal: context.signal, user: context.user, report });
  orders.set(result, order);
  return result;
}

function with_line_end(text: string): string {
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

function printed({ stdout = "", stderr = "" }: Partial<Streams>, original: object): string {
  return as_on_screen((orders.get(original) ?? new LineOrder()).merge({ stdout, stderr }));
}

function with_notes(text: string, ...notes: (string | false | undefined)[]): string {
  const lines = notes.filter(Boolean).map((note) => `[${note}]`);
  if (lines.length > 0) return with_line_end(text) + lines.join("\n");
  return text.trim() ? text : "[No output]";
}

export function exec_text(result: Partial<ExecResult>, original: object, capabilities: SandboxCapabilities): string {
  const text = printed(result, original);
  if (!result.exit_code) return with_notes(text);
  const ending = result.timed_out ? "Timed out, and was ended" : `Exit code ${result.exit_code}`;
  return with_notes(text, confinement_hint(text, capabilities), ending);
}

export type SessionResult = SessionReport | { sessions: ListedSession[] };

export function session_text(result: SessionResult, original: object, capabilities: SandboxCapabilities): string {
  if ("sessions" in result)
    return result.sessions.map((session) => `${status_text(session)}: ${session.cmd}`).join("\n") || "[No sessions]";
  const text = printed(result, original);
  return with_notes(
    text,
    result.exit_code !== 0 && confinement_hint(text, capabilities),
    result.timed_out && "The text of wait_for has not come",
    status_text(result),
  );
}

function status_text({ session_id, running, exit_code, error, urls }: SessionStatus): string {
  if (running) return `Session ${session_id} is running${urls ? `. The user can open ${urls.join(", ")}` : ""}`;
  return `Session ${session_id} ${error ? `was lost: ${error}` : `ended with exit code ${exit_code}`}`;
}
