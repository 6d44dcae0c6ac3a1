import type { EventBody, SessionEvent, Turn, TurnResult } from "@downcity/plugin-api";
import { deep_freeze } from "../support/freeze.ts";
import { EventFeed } from "./event-feed.ts";
import type { SessionRecord } from "./records.ts";
import { SessionState } from "./state.ts";

/**
 * The events that a record stands for, given the state just after it. A reply's text is among them `with_text`, for
 * whoever did not see it stream.
 */
export function events_of(record: SessionRecord, state: SessionState, with_text: boolean): EventBody[] {
  const events: EventBody[] = [];
  switch (record.type) {
    case "reply":
      for (const part of record.message.content) {
        if (part.type === "tool_call") {
          events.push({ type: "tool_call", call_id: part.call_id, name: part.name, input: deep_freeze(part.input) });
        } else if (part.type === "tool_result") {
          const { metadata: _, ...result } = part;
          events.push(result);
        } else if (with_text && (part.type === "text" || part.type === "reasoning") && part.text) {
          events.push({ type: `${part.type}_delta`, text: part.text });
        }
      }
      break;
    case "result": {
      const { call_id, name, error } = record.message;
      // The model is sent this same object.
      const output = deep_freeze(record.message.output);
      events.push(
        error ? { type: "tool_result", call_id, name, output, error } : { type: "tool_result", call_id, name, output },
      );
      break;
    }
    case "turn_start":
      return [{ type: "turn_start" }];
    case "approval":
      return [{ type: "approval_request", ...record.approval }];
    case "compaction":
      return [{ type: "compaction", summary: record.summary, usage: record.usage }];
    case "turn_finish":
      return [{ type: "turn_finish", ...(state.results.get(record.result.turn_id) as TurnResult) }];
    default:
      return events;
  }
  if (state.calls.size === 0 && state.turn?.reply) {
    const { message, finish_reason, model_ms } = state.turn.reply;
    const { id: message_id, model, usage, at } = message;
    const step = state.turn.steps;
    events.push({ type: "step_finish", step, message_id, model, finish_reason, usage, started_at: at, model_ms });
  }
  return events;
}

/** What can still be told of a turn that this process did not see from its start. */
export function replay_turn(state: SessionState, turn_id: string): EventBody[] {
  if (state.last_turn?.id !== turn_id) {
    const result = state.results.get(turn_id);
    return result ? [{ type: "turn_finish", ...result }] : [];
  }
  const pending = new Set(state.pending_approvals());
  const scratch = new SessionState();
  return state.last_turn.records.flatMap((record) => {
    scratch.apply(record);
    return record.type === "approval" && !pending.has(record.approval) ? [] : events_of(record, scratch, true);
  });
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
    const { type: _type, session_id: _session_id, ...result } = event;
    this.end();
    this.#resolve(this.result ?? result);
  }
}
