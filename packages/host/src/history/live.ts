import type { SessionEvent } from "@downcity/plugin-api";
import { LiveChannel } from "@downcity/records";
import { EventDeduplicator, step_restarted } from "./deduplicator.ts";
import type { SessionRecord } from "./records.ts";
import type { SessionState } from "./state.ts";

/** With shared storage: passes on the events that are never stored, and fits other hosts' in among those of the log. */
export class LiveEvents extends LiveChannel<SessionEvent> {
  /** What other hosts have sent since the latest reply was stored, or the step began. */
  #heard: SessionEvent[] = [];
  /** How many records the log had at that point. Events that were sent earlier are stale. */
  #since = 0;

  /** Other hosts' events that come before the next record. */
  take(state: SessionState): SessionEvent[] {
    const entries = this.receiver.take(state.count);
    const events = entries.flatMap(({ at = Infinity, event }) =>
      at >= this.#since && fits(event, state) ? event : [],
    );
    if (state.turn) for (const event of events) this.#heard.push(event);
    return events;
  }

  /** What the log lacks of a turn's step under way. */
  unstored(turn_id: string, state: SessionState): SessionEvent[] {
    return this.#heard.filter((event) => event.turn_id === turn_id && fits(event, state));
  }

  /** The events of a record that has just been applied, without the text that was heard already. */
  after(record: SessionRecord, state: SessionState, events: SessionEvent[] = []): SessionEvent[] {
    const ends_step = record.type === "result" && state.calls.size === 0;
    if (!ends_step && !["turn_start", "reply", "takeover", "turn_finish"].includes(record.type)) return events;
    const heard = this.#heard;
    this.#heard = [];
    this.#since = state.count;
    this.sender.end_step();
    const delta = heard.find(({ type }) => type === "text_delta" || type === "reasoning_delta");
    if (delta && record.type === "takeover") return [step_restarted(delta)];
    if (!delta || record.type !== "reply") return events;
    const deduplicator = new EventDeduplicator();
    for (const event of heard) deduplicator.add(event);
    return deduplicator.retell(events);
  }
}

function fits(event: SessionEvent, state: SessionState): boolean {
  return event.type !== "tool_output" || state.calls.has(event.call_id);
}
