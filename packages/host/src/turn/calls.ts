import { quote_of, READ_RESULT, search_tool, warn_of_repeats } from "@downcity/model";
import { as_downcity_error, head_of } from "@downcity/support";
import { LiveOutput } from "@downcity/support/secrets";
import { DowncityError, type JsonValue, type SeenFiles } from "@downcity/workspace/protocol";
import { as_on_screen } from "@downcity/workspace/screen";
import { cut_off, is_suspended, result_record } from "../history/endings.ts";
import type { ResultRecord } from "../history/records.ts";
import type { OpenCall } from "../history/state.ts";
import { host_tool } from "../tools/compose.ts";
import type { Origin, Snapshot } from "../tools/context.ts";
import { type CallRequest, run_tool, unknown_tool } from "../tools/pipeline.ts";
import { emit, type TurnRun } from "./context.ts";
import { has_old_mask, type Refusal } from "./format-1.ts";
import { cut_result, read_result_tool, result_limit } from "./long-results.ts";
import { session_asker } from "./requests.ts";

const MODEL = Object.freeze({ type: "model" } as const);
/** A turn keeps its events, so what one call may stream is bounded. Its result is not affected. */
const MAX_LIVE_CHARACTERS = 1_000_000;

/** Runs the latest reply's calls: neighbours that are read-only together, and the others one by one, in order. */
export async function run_calls(run: TurnRun, snapshot: Snapshot, refusal?: Refusal): Promise<void> {
  const { calls } = run.journal.state;
  while (calls.size > 0) {
    const open = [...calls.values()];
    const first_to_change = open.findIndex(({ part }) => !snapshot.toolset.tools.get(part.name)?.tool.read_only);
    const batch = first_to_change === -1 ? open : open.slice(0, first_to_change || 1);
    const running = batch.map((call) => run_call(run, snapshot, call, refusal));
    // A call rejects only when the log cannot be written, so one failure speaks for all.
    await Promise.allSettled(running).then(() => Promise.all(running));
    run.signal.throwIfAborted();
  }
}

/** Stores the call's result, unless a stop cut it off before it had printed: the end of the turn then accounts for it. */
async function run_call(run: TurnRun, snapshot: Snapshot, call: OpenCall, refusal?: Refusal): Promise<void> {
  const { host, journal, turn_id, signal } = run;
  const { part } = call;
  const { call_id, name } = part;
  const limit = result_limit(host.settings, (await run.link.facts()).context_window);
  let live: LiveOutput | undefined;
  let printed = "";
  let ended = false;
  const versions = new Map<string, string>();
  const seen: SeenFiles = { get: (path) => journal.state.seen.get(path), set: versions.set.bind(versions) };

  const { toolset } = snapshot;
  const { offered } = journal.state.turn?.reply ?? {};
  const search = search_tool(name, () => toolset.specs.filter((spec) => offered?.includes(spec.name) ?? true));
  const own = name === READ_RESULT ? read_result_tool(journal, limit) : search && host_tool(...search);
  const tool = toolset.tools.get(name) ?? own;
  const repeatable = tool?.tool.repeatable || undefined;
  const asker = session_asker(run.requests, () => {
    if (!ended) return { asked_by: call_id };
    throw new DowncityError("APPROVAL_REQUIRED", `The user cannot be asked, as the call of ${name} has ended.`);
  });

  const origin: Origin = {
    ...run.link.origin(signal, { turn_id, asker, caller: MODEL }),
    offered,
    report(chunk) {
      if (ended) return;
      live ??= new LiveOutput(host.redactor, MAX_LIVE_CHARACTERS, (clean) => {
        printed += clean.text;
        emit(run, { type: "tool_output", call_id, ...clean });
      });
      live.report(chunk);
    },
    // Format 1 does not say what the model had read, so there the user's approval stands for that.
    seen: call.approval && journal.state.format === 1 ? undefined : seen,
    // A hook can make a nested call before this one starts, and that must not be repeated either.
    begin(id, durable) {
      if (ended) return;
      if (!call.started && (id === call_id || durable))
        return journal.commit([{ type: "call_start", call_id, repeatable }], durable);
      return durable ? journal.log.sync() : undefined;
    },
  };

  let record: ResultRecord;
  try {
    if (call.started && !repeatable) throw cut_off(journal.state, call);
    if (run.link.lost_narrowing) throw unbound(name);
    if (part.malformed !== undefined) throw malformed(name, part.malformed);
    if (offered && !offered.includes(name)) throw unknown_tool(name, offered);
    const refused = refusal?.(call);
    if (refused) throw refused;
    // After a restart, no hook runs for a call until it has its answer. So a waiting turn runs no plugin code that could kill a host.
    if (call.approval) await asker.approve(call.approval.approval, signal);
    const { output, for_model } = await run_tool(snapshot, origin, request_for(run, call), tool);
    record = result_record(turn_id, part, output);
    record.for_model = for_model;
    if (versions.size > 0) record[tool?.tool.read_only ? "read" : "written"] = Object.fromEntries(versions);
  } catch (thrown) {
    live?.end();
    if (signal.aborted && !(printed && call.started)) return;
    const { message, code } = signal.aborted ? cut_off(journal.state, call) : as_downcity_error(thrown);
    const so_far = signal.aborted ? `\nIts output until then:\n${as_on_screen(printed)}` : "";
    record = result_record(turn_id, part, host.redactor.text(message + so_far), code);
  } finally {
    ended = true;
    live?.end();
  }
  // The turn is being left for the next process, so whatever the aborted call gave is not stored as its result.
  if (is_suspended(signal) && journal.state.survives(call)) return;
  if ((tool?.tool.pinned && !record.message.error) || journal.state.requests.has_words(call_id)) record.pinned = true;
  const shown = record.for_model ?? record.message.output;
  const warned = warn_of_repeats(journal.state.messages, record.message, shown, toolset.can_change);
  if (warned) record.for_model = warned;
  record.cut = cut_result(call_id, record.for_model ?? record.message.output, limit);
  record.quote = record.cut === undefined ? quote_of(record.for_model, record.message.output) : undefined;
  if (record.quote) record.for_model = undefined;
  return journal.commit([await journal.blobs.store(record)]);
}

/** A tool gets a copy of what was stored, with its secrets back: the very input that was put up for approval, if one was. */
function request_for({ host, journal }: TurnRun, { part, approval }: OpenCall): CallRequest {
  const { call_id, name } = part;
  // In format 1 a secret that a hook had put in is lost, so the hook has to put it in again.
  const rewritten = approval !== undefined && !has_old_mask(journal.state, approval.approval.input);
  const input = rewritten
    ? host.redactor.unmask_input(approval.approval.input as JsonValue, approval.masked)
    : host.redactor.unmask_input(part.input, journal.state.turn?.reply?.masked?.[call_id]);
  return { call_id, name, input, rewritten, asked: approval !== undefined };
}

function unbound(name: string): DowncityError {
  const fault = "this session was made by a call that a plugin had narrowed, and only such a call can carry it on";
  return new DowncityError("TOOL_DENIED", `${name} did not run: ${fault}.`);
}

function malformed(name: string, text: string): DowncityError {
  return new DowncityError(
    "INVALID_TOOL_INPUT",
    `The input for ${name} is not a JSON object, or is too deep or too large: ${head_of(text, 500)}`,
  );
}
