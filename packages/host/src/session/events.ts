import type { SessionEvent, Turn, TurnResult } from "@downcity/plugin-api";
import { deep_freeze } from "../support/freeze.ts";
import { EventFeed } from "./event-feed.ts";
import type { SessionRecord } from "./records.ts";
import { SessionState } from "./state.ts";

/**
 * Adds the events that a record stands for, given the state just after it. A reply's text is among them `with_text`,
 * for whoever did not see it stream.
 */
export function add_events(
  events: SessionEvent[],
  record: SessionRecord,
  state: SessionState,
  session_id: string,
  with_text: boolean,
): void {
  const turn_id = state.turn?.id ?? "";
  switch (record.type) {
    case "reply":
      for (const part of record.message.content) {
        if (part.type === "tool_call") {
          const input = deep_freeze(part.input);
          events.push({ type: "tool_call", call_id: part.call_id, name: part.name, input, session_id, turn_id });
        } else if (part.type === "tool_result") {
          const { metadata: _, ...result } = part;
          events.push({ ...result, session_id, turn_id });
        } else if (with_text && (part.type === "text" || part.type === "reasoning") && part.text) {
          events.push({ type: `${part.type}_delta`, text: part.text, session_id, turn_id });
        }
      }
      break;
    case "result": {
      const { call_id, name, error } = record.message;
      // The model is sent this same object.
      const output = deep_freeze(record.message.output);
      const event = { type: "tool_result", call_id, name, output, session_id, turn_id } as const;
      events.push(error ? { ...event, error } : event);
      break;
    }
    case "turn_start":
      return void events.push({ type: "turn_start", session_id, turn_id });
    case "approval":
      return void events.push({ type: "approval_request", ...record.approval, session_id, turn_id });
    case "compaction":
      return void events.push({
        type: "compaction",
        summary: record.summary,
        usage: record.usage,
        session_id,
        turn_id,
      });
    case "turn_finish":
      return void events.push(finish_event(state.results.get(record.result.turn_id) as TurnResult, session_id));
    default:
      return;
  }
  if (state.calls.size > 0 || !state.turn?.reply) return;
  const { message, finish_reason, model_ms } = state.turn.reply;
  const { id: message_id, model, usage, at: started_at } = message;
  const step = state.turn.steps;
  events.push({
    type: "step_finish",
    step,
    message_id,
    model,
    finish_reason,
    usage,
    started_at,
    model_ms,
    session_id,
    turn_id,
  });
}

/** Takes the result as it is stored. */
export function finish_event(result: TurnResult, session_id: string): SessionEvent {
  return { type: "turn_finish", ...result, session_id };
}

/** What can still be told of a turn that this process did not see from its start. */
export function replay_turn(state: SessionState, session_id: string, turn_id: string): SessionEvent[] {
  if (state.last_turn?.id !== turn_id) {
    const result = state.results.get(turn_id);
    return result ? [finish_event(result, session_id)] : [];
  }
  const pending = new Set(state.pending_approvals());
  const scratch = new SessionState();
  const events: SessionEvent[] = [];
  for (const record of state.last_turn.records) {
    scratch.apply(record);
    if (record.type !== "approval" || pending.has(record.approval))
      add_events(events, record, scratch, session_id, true);
  }
  return events;
}

export class TurnFeed extends EventFeed implements Turn {
  readonly id: string;
  readonly finished: Promise<TurnResult>;
  /** The result with its live error and its output as the schema made it, where this process ran the turn. */
  result: TurnResult | undefined;
  readonly #resolve: (result: TurnResult) => void;

  constructor(id: string) {
    super();
    const { promise, resolve } = Promise.withResolvers<TurnResult>();
    this.id = id;
    this.finished = promise;
    this.#resolve = resolve;
  }

  override push(event: SessionEvent): void {
    super.push(event);
    if (event.type !== "turn_finish") return;
    this.end();
    this.#resolve(this.result ?? result_in(event));
  }
}

function result_in({
  type: _type,
  session_id: _session_id,
  ...result
}: SessionEvent & { type: "turn_finish" }): TurnResult {
  return result;
}
