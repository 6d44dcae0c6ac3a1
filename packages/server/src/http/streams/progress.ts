import type { SessionController, SessionJournal } from "@downcity/host/session";
import type { Turn } from "@downcity/plugin-api";
import { next_tick } from "@downcity/support";
import type { Progress, SessionState } from "../../client/types.ts";
import { MessageWindow } from "./views.ts";

/** What a turn's events say of its step under way. */
interface Live {
  /** The steps that have finished. */
  steps: number;
  text_delta: string;
  reasoning_delta: string;
  outputs: Map<string, string>;
  retry?: Progress["retry"];
}

/** One fold for each turn, however many watch it. */
const folds = new WeakMap<Turn, Live>();
const NOTHING: Progress = { text: "", reasoning: "", outputs: {} };

async function fold(turn: Turn, live: Live): Promise<void> {
  for await (const event of turn) {
    live.retry = undefined;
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

/** Has `progress_of` know every event so far of the turn under way. */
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

/** What the state's messages lack. Read both in one go, and nothing is in both or in neither. */
export function progress_of({ feeds, state }: SessionJournal): Progress {
  const turn = feeds.get(state.turn?.id ?? "");
  const live = turn && folds.get(turn);
  if (!live) return NOTHING;
  const outputs = Object.fromEntries([...live.outputs].filter(([call_id]) => state.calls.has(call_id)));
  const is_stored = state.turn?.steps !== live.steps;
  if (is_stored) return { ...NOTHING, outputs };
  return { text: live.text_delta, reasoning: live.reasoning_delta, outputs, retry: live.retry };
}

/** Returns the function that looks at a session for one watcher. */
export function session_look(controller: SessionController, limit: number): () => Promise<SessionState> {
  const { journal } = controller;
  const window = new MessageWindow(limit);
  let joined: string | undefined;
  return async () => {
    const [first] = journal.state.unfinished_turns();
    // Finds out whether anybody runs it, and follows it if that is another process.
    if (first !== undefined && first !== joined) await controller.active_turn();
    joined = first;
    await catch_up(journal);

    const { state, feeds } = journal;
    const [turn_id] = state.unfinished_turns();
    const is_running = turn_id !== joined || feeds.has(turn_id ?? "");
    return {
      ...window.of(state.messages),
      ...progress_of(journal),
      queued: state.waiting.map((input) => input.message),
      status: turn_id === undefined ? "idle" : is_running ? "running" : "paused",
      turn_id,
      approvals: state.pending_approvals(),
      result: turn_id === undefined ? state.results.get(state.last_turn?.id ?? "") : undefined,
    };
  };
}
