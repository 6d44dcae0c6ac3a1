import { NO_USAGE } from "@downcity/model";
import type { SessionEvent, ToolMessage, Turn, TurnResult } from "@downcity/plugin-api";
import { has_blobs } from "@downcity/records";
import { deep_freeze } from "@downcity/support";
import { EventFeed } from "./event-feed.ts";
import { id_of, type SessionRecord } from "./records.ts";
import { SessionState } from "./state.ts";

/** The events that a record stands for, given the state just after it. `with_text` is for whoever did not see a reply stream. */
export function events_of(
  record: SessionRecord,
  state: SessionState,
  session_id: string,
  with_text: boolean,
): SessionEvent[] {
  const events: SessionEvent[] = [];
  const address = { session_id, turn_id: state.turn?.id ?? "" };
  switch (record.type) {
    case "reply":
      for (const part of record.message.content) {
        if (part.type === "tool_call") {
          const input = deep_freeze(part.input);
          events.push({ type: "tool_call", call_id: part.call_id, name: part.name, input, ...address });
        } else if (part.type === "tool_result") {
          const { metadata: _, ...result } = part;
          events.push({ ...result, ...address });
        } else if (with_text && (part.type === "text" || part.type === "reasoning") && part.text) {
          events.push({ type: `${part.type}_delta`, text: part.text, ...address });
        }
      }
      break;
    case "result": {
      const { call_id, name, error, blobs } = record.message as ToolMessage & { blobs?: object };
      // The model is sent this same object.
      const output = deep_freeze(record.message.output);
      const event = { type: "tool_result", call_id, name, output, ...(blobs && { blobs }), ...address } as const;
      events.push(error ? { ...event, error } : event);
      break;
    }
    case "turn_start":
      return [{ type: "turn_start", ...address }];
    case "approval":
      return [{ type: "approval_request", ...record.approval, ...address }];
    case "question":
      return [{ type: "question", ...record.question, ...address }];
    case "decision":
    case "answer": {
      const id = id_of(record);
      const has_result = record.type === "decision" && state.requests.all.get(id)?.request.asked_by;
      return has_result ? [] : [{ type: "request_end", id, ...address }];
    }
    case "withdrawn":
      return state.requests.all.get(record.id)?.answer ? [] : [{ type: "request_end", id: record.id, ...address }];
    case "show":
      return [{ ...record, ...address }];
    case "set":
      return [{ type: "session_update", ...address }];
    case "compaction":
      return [{ type: "compaction", summary: record.summary, usage: record.usage, ...address }];
    case "turn_finish":
      return [finish_event(state.results.get(record.result.turn_id) as TurnResult, session_id)];
    default:
      return [];
  }
  if (state.calls.size > 0 || !state.turn?.reply) return events;
  const { message, finish_reason, model_ms } = state.turn.reply;
  const { id: message_id, model, usage, at: started_at } = message;
  const about = { step: state.turn.steps, message_id, model, finish_reason, usage, started_at, model_ms };
  return [...events, { type: "step_finish", ...about, ...address }];
}

/** What an answer leads to when no turn had asked. */
const NO_TURN: TurnResult = { turn_id: "", success: true, text: "", stop_reason: "done", usage: NO_USAGE };

/** Takes the result as it is stored. */
export function finish_event(result: TurnResult, session_id: string): SessionEvent {
  return { type: "turn_finish", ...result, session_id };
}

/** A turn's events as far as the log holds them, for a turn that this process did not see from its start. */
export function replay_turn(state: SessionState, session_id: string, turn_id: string): SessionEvent[] {
  if (state.last_turn?.id !== turn_id) {
    const result = turn_id === "" ? NO_TURN : state.results.get(turn_id);
    return result ? [finish_event(result, session_id)] : [];
  }
  const pending = new Set<SessionRecord>(state.requests.pending().map(({ request }) => request));
  const scratch = new SessionState();
  return state.last_turn.records.flatMap((record) => {
    scratch.apply(record);
    const is_settled = (record.type === "approval" || record.type === "question") && !pending.has(record);
    return is_settled ? [] : events_of(record, scratch, session_id, true);
  });
}

export class TurnFeed extends EventFeed implements Turn {
  readonly id: string;
  readonly finished: Promise<TurnResult>;
  /** The result with its live error and its output as the schema made it, where this process ran the turn. */
  result: TurnResult | undefined;
  readonly #resolve: (result: TurnResult) => void;

  /** It keeps events without their images and large results, which the journal loads for each reader. */
  constructor(id: string, journal: { whole(event: SessionEvent): Promise<SessionEvent> }) {
    super((event) => (has_blobs(event) ? journal.whole(event) : event));
    const { promise, resolve } = Promise.withResolvers<TurnResult>();
    this.id = id;
    this.finished = promise;
    this.#resolve = resolve;
  }

  override push(event: SessionEvent): void {
    super.push(event);
    if (event.type !== "turn_finish") return;
    this.end();
    const { type: _type, session_id: _session_id, ...stored } = event;
    this.#resolve(this.result ?? stored);
  }
}
