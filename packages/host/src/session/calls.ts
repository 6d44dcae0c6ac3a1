import { type Awaitable, DowncityError, type JsonValue } from "@downcity/workspace/protocol";
import { REDACTED } from "../agent/redact.ts";
import { as_downcity_error, finish_all } from "../support/failure.ts";
import { head_of } from "../support/text.ts";
import type { CallOrigin, CallRequest, Outcome, Snapshot } from "../tools/call.ts";
import { READ_RESULT, type ToolSpec } from "../tools/compose.ts";
import { LiveOutput } from "../tools/live-output.ts";
import { run_tool, unknown_tool } from "../tools/pipeline.ts";
import { cut_off, result_record } from "./endings.ts";
import { cut_result, read_result, result_limit } from "./long-results.ts";
import type { ResultRecord } from "./records.ts";
import type { TurnRun } from "./run.ts";
import type { OpenCall } from "./state.ts";

const MODEL = Object.freeze({ type: "model" } as const);
/** A turn keeps its events, so what one call may stream is bounded. Its result is not affected. */
const MAX_LIVE_CHARACTERS = 1_000_000;

/** Runs the latest reply's calls: neighbours that are read-only together, and the others one by one, in order. */
export function run_calls(run: TurnRun, snapshot: Snapshot, offered: readonly ToolSpec[]): Awaitable<void> {
  const { calls } = run.journal.state;
  if (calls.size === 1) return run_call(run, snapshot, offered, calls.values().next().value as OpenCall);
  if (calls.size === 0) return;
  const running: Promise<void>[] = [];
  for (const call of calls.values()) {
    const read_only = snapshot.toolset.tools.get(call.part.name)?.tool.read_only;
    if (read_only || running.length === 0) running.push(run_call(run, snapshot, offered, call));
    if (!read_only) break;
  }
  return finish_all(running).then(() => {
    run.signal.throwIfAborted();
    return run_calls(run, snapshot, offered);
  });
}

/** Stores the call's result, unless a stop cut it off: the end of the turn then accounts for it. */
async function run_call(run: TurnRun, snapshot: Snapshot, offered: readonly ToolSpec[], call: OpenCall): Promise<void> {
  const { host, journal, turn_id, signal } = run;
  const { part } = call;
  const { call_id, name } = part;
  const limit = result_limit(host.settings);
  let live: LiveOutput | undefined;
  let begun = false;
  let ended = false;

  const origin: CallOrigin = {
    caller: MODEL,
    session_id: journal.id,
    signal,
    report(chunk) {
      if (ended) return;
      live ??= new LiveOutput(host.redactor, MAX_LIVE_CHARACTERS, (clean) =>
        journal.emit({ type: "tool_output", call_id, ...clean, session_id: journal.id, turn_id }),
      );
      live.report(chunk);
    },
    approve(request) {
      if (!ended) return run.approvals.obtain(request, call_id, signal);
      throw new DowncityError(
        "APPROVAL_REQUIRED",
        `${request.name} needs approval, but the call that made it has ended.`,
      );
    },
    // A hook can make a nested call before this one starts, and that must not be repeated either.
    begin(id, durable) {
      if (ended) return;
      begun = true;
      if (!call.started && (id === call_id || durable))
        return journal.commit([{ type: "call_start", call_id }], durable);
      return durable ? journal.log.sync() : undefined;
    },
  };

  let record: ResultRecord;
  try {
    if (part.malformed !== undefined) throw malformed(name, part.malformed);
    if (offered !== snapshot.toolset.specs) check_offered(name, offered);
    const request = request_for(call, run.real_inputs);
    const { output, for_model }: Outcome =
      name === READ_RESULT
        ? { output: read_result(journal.state, part.input, limit) }
        : await run_tool(snapshot, origin, request);
    record = result_record(turn_id, part, output);
    record.for_model = for_model;
  } catch (thrown) {
    // A call that was marked as started along with its reply may still be known not to have run.
    if (signal.aborted && (begun || !call.started)) return;
    const { message, code } = signal.aborted ? cut_off(false) : as_downcity_error(thrown);
    record = result_record(turn_id, part, host.redactor.text(message), code);
  } finally {
    ended = true;
    live?.end();
  }
  record.cut = cut_result(call_id, record.for_model ?? record.message.output, limit);
  return journal.commit([record]);
}

/** After a restart a tool gets a copy of what was stored: the very input that was put up for approval, if one was. */
function request_for({ part, approval }: OpenCall, real_inputs: Map<string, unknown>): CallRequest {
  const real = real_inputs.get(part.call_id);
  if (real_inputs.delete(part.call_id)) return { call_id: part.call_id, name: part.name, input: real };
  const approved = approval && JSON.stringify(approval.approval.input);
  // A secret that a hook had put in was not stored, so the hook has to put it in again.
  const rewritten = approved !== undefined && !approved.includes(REDACTED);
  const input: JsonValue = JSON.parse(rewritten ? approved : JSON.stringify(part.input));
  return { call_id: part.call_id, name: part.name, input, rewritten, asked: approval !== undefined };
}

function check_offered(name: string, offered: readonly ToolSpec[]): void {
  const names = offered.map((tool) => tool.name);
  if (name !== READ_RESULT && !names.includes(name)) throw unknown_tool(name, names);
}

function malformed(name: string, text: string): DowncityError {
  return new DowncityError("INVALID_TOOL_INPUT", `The input for ${name} is not a JSON object: ${head_of(text, 500)}`);
}
