// The views of sessions and chats: their stored messages, and what running turns have not stored yet.
import { type ChatSession, type Round, requests_of, shown_by } from "@downcity/group";
import type { SessionController, SessionJournal } from "@downcity/host/session";
import type { Turn, UserMessage } from "@downcity/plugin-api";
import { RecentMessages } from "@downcity/records";
import { ignore, next_tick } from "@downcity/support";
import type { GroupState, MemberProgress, Progress, SessionState } from "../../client/types.ts";
import { MessageWindow } from "./views.ts";

/** What a turn's events say of its step under way. */
interface LiveStep {
  /** The steps that have finished. */
  steps: number;
  text_delta: string;
  reasoning_delta: string;
  outputs: Map<string, string>;
  retry?: Progress["retry"];
  silent_ms?: Progress["silent_ms"];
}

/** One fold for each turn, however many watch it. */
const folds = new WeakMap<Turn, LiveStep>();
const NOTHING: Progress = { text: "", reasoning: "", outputs: {}, running: [] };

async function fold(turn: Turn, live: LiveStep): Promise<void> {
  for await (const event of turn) {
    live.retry = undefined;
    live.silent_ms = event.type === "waiting" ? event.silent_ms : undefined;
    if (event.type === "text_delta" || event.type === "reasoning_delta") live[event.type] += event.text;
    else if (event.type === "tool_output")
      live.outputs.set(event.call_id, (live.outputs.get(event.call_id) ?? "") + event.text);
    else if (event.type === "tool_result") live.outputs.delete(event.call_id);
    else if (event.type === "retry" || event.type === "step_finish") {
      live.text_delta = live.reasoning_delta = "";
      if (event.type === "step_finish") live.steps = event.step;
      else live.retry = { attempt: event.attempt, delay_ms: event.delay_ms, error: event.error };
    }
  }
}

/** Waits until the running turn's events so far are folded, so that `progress_of` includes them. */
export async function catch_up({ feeds, state }: SessionJournal): Promise<void> {
  const turn = feeds.get(state.turn?.id ?? "");
  if (!turn) return;
  if (!folds.has(turn)) {
    const live = { steps: 0, text_delta: "", reasoning_delta: "", outputs: new Map() };
    folds.set(turn, live);
    void fold(turn, live);
  }
  await next_tick();
}

/** The text and output that are not stored yet. Read the messages with no `await` between, or some may show twice. */
export function progress_of({ feeds, state }: SessionJournal): Progress {
  const turn = feeds.get(state.turn?.id ?? "");
  const live = turn && folds.get(turn);
  if (!live) return NOTHING;
  const outputs = Object.fromEntries([...live.outputs].filter(([call_id]) => state.calls.has(call_id)));
  const running = [...state.calls].flatMap(([call_id, { started }]) => (started ? call_id : []));
  const is_stored = state.turn?.steps !== live.steps;
  if (is_stored) return { ...NOTHING, outputs, running };
  return {
    text: live.text_delta,
    reasoning: live.reasoning_delta,
    outputs,
    running,
    retry: live.retry,
    silent_ms: live.silent_ms,
  };
}

export function endings_of({ results }: SessionJournal["state"]): SessionState["endings"] {
  const failed = results.values().filter(({ success }) => !success);
  return Object.fromEntries(failed.map(({ turn_id, stop_reason, error }) => [turn_id, { stop_reason, error }]));
}

/** Returns the function that reads the view of a session for one watcher. */
export function session_view_reader(controller: SessionController, limit: number): () => Promise<SessionState> {
  const { journal } = controller;
  const window = new MessageWindow(limit);
  const recent = new RecentMessages(journal.blobs);
  let joined: string | undefined;
  const family_loaded = controller.link.family.load().catch(ignore);
  let endings = { turns: 0, of: {} };
  return async () => {
    await family_loaded;
    const [first] = journal.state.unfinished_turns();
    // Finds out whether any process runs the turn, and follows the log if another does.
    if (first !== undefined && first !== joined) await controller.active_turn();
    joined = first;
    await catch_up(journal);

    const { state, feeds } = journal;
    const [turn_id] = state.unfinished_turns();
    if (endings.turns !== state.results.size) endings = { turns: state.results.size, of: endings_of(state) };
    const is_running = turn_id !== joined || feeds.has(turn_id ?? "");
    const view: SessionState = {
      ...window.of(state.messages),
      ...progress_of(journal),
      queued: state.waiting.map((input) => input.message),
      status: turn_id === undefined ? "idle" : is_running ? "running" : "paused",
      turn_id,
      approvals: state.requests.approvals(),
      questions: state.requests.questions(),
      shown: [...state.displays.values()],
      title: state.title,
      model: controller.link.family.lineage.find(({ model }) => model)?.model,
      parent: state.header?.parent,
      usage: state.usage,
      endings: endings.of,
      compacted_at: state.compaction?.at,
      children: [...state.children.values()].map(({ id, busy }) => ({ id, busy })),
      result: turn_id === undefined ? state.results.get(state.last_turn?.id ?? "") : undefined,
    };
    const loaded = await recent.load([...view.messages, ...view.queued]);
    return { ...view, queued: loaded.splice(view.messages.length) as UserMessage[], messages: loaded };
  };
}

/** Returns the function that reads the view of a chat for one watcher. */
export function chat_view_reader(session: ChatSession, limit: number): () => Promise<GroupState> {
  const { journal, members } = session.controller;
  const window = new MessageWindow(limit);
  const readers = new WeakMap<object, RecentMessages>();
  const recent = (log: typeof journal | SessionJournal) => {
    const reader = readers.get(log) ?? new RecentMessages(log.blobs);
    readers.set(log, reader);
    return reader;
  };
  const at_work = () =>
    (journal.state.round?.member_ids ?? []).flatMap((id) => {
      const own = members.journal_of(id);
      return own ? [{ id, own }] : [];
    });
  return async () => {
    // On a host that does not run the round, this is also what reads the members' logs.
    const states = await members.states(journal.state.round);
    await Promise.all(at_work().map(({ own }) => catch_up(own)));
    const { state } = journal;
    const { round } = state;
    const shown = window.of(state.messages);
    const first = state.dispatches.findLastIndex((dispatch) => state.seen_by(dispatch) <= shown.start) + 1;
    const working = round ? at_work().map(({ id, own }) => ({ id, own, progress: member_progress(own, round) })) : [];
    const view = {
      ...shown,
      ...state.status,
      dispatches: state.dispatches.slice(first),
      ...requests_of(states),
      shown: shown_by(states),
    };
    const progress: [string, MemberProgress][] = [];
    for (const { id, own, progress: each } of working)
      progress.push([id, { ...each, messages: await recent(own).load(each.messages) }]);
    return { ...view, messages: await recent(journal).load(shown.messages), members: Object.fromEntries(progress) };
  };
}

/** A member's work in this round. Its turn belongs to the round if its prompt has the id of one of the dispatches. */
function member_progress(journal: SessionJournal, { dispatch, interrupted }: Round): MemberProgress {
  const { inputs, last_turn, messages } = journal.state;
  const is_this_round = last_turn && [dispatch, ...interrupted].some(({ id }) => inputs.get(id) === last_turn.id);
  const own = is_this_round ? messages.slice(last_turn.first_message) : [];
  return { ...progress_of(journal), messages: own.filter((message) => message.role !== "user") };
}
