import type { SessionEvent } from "@downcity/plugin-api";

const DELTAS = ["reasoning_delta", "text_delta"] as const;
const SWITCHED = { code: "STEP_RESTARTED", message: "Another host started this step over." };

/** One step's events so far. */
class Step {
  text_delta = "";
  reasoning_delta = "";
  /** The characters of output, by call. */
  readonly output = new Map<string, number>();
  /** How often each other event came. */
  readonly others = new Map<string, number>();
  /** How many steps came before. */
  readonly after: number;

  constructor(after: number) {
    this.after = after;
  }

  /** The step that is under way once this event has been told. */
  add(event: SessionEvent): Step {
    if (event.type === "step_finish") return new Step(event.step);
    if (event.type === "text_delta" || event.type === "reasoning_delta") this[event.type] += event.text;
    else if (event.type === "retry") this.text_delta = this.reasoning_delta = "";
    else if (event.type === "tool_output") this.output.set(event.call_id, this.output_of(event) + event.text.length);
    else this.others.set(key_of(event), this.count_of(event) + 1);
    return this;
  }

  count_of(event: SessionEvent): number {
    return this.others.get(key_of(event)) ?? 0;
  }

  output_of({ call_id }: { call_id: string }): number {
    return this.output.get(call_id) ?? 0;
  }
}

function key_of(event: SessionEvent): string {
  if (event.type === "approval_request") return event.approval_id;
  if (event.type === "question") return event.question_id;
  if (event.type === "request_end") return `end ${event.id}`;
  if (event.type === "child") return JSON.stringify(event.event);
  if (event.type === "compaction") return event.summary;
  return "call_id" in event ? `${event.type} ${event.call_id}` : event.type;
}

/**
 * Passes each event of a turn on once, though the turn may be sent again from its first event, as after a reconnection,
 * and perhaps with its text cut into other deltas.
 */
export class EventDeduplicator {
  #told = new Step(0);
  /** How far the repeated events have got, until they have overtaken those that were passed on. */
  #retold: Step | undefined;

  reload(): void {
    this.#retold = new Step(0);
  }

  /** The events to pass on for this one. */
  add(event: SessionEvent): SessionEvent[] {
    const events = this.#retold && event.type !== "turn_finish" ? this.#new_in(event, this.#retold) : [event];
    for (const each of events) this.#told = this.#told.add(each);
    return events;
  }

  /** The events to pass on for all that the log holds of the turn. Text that was never stored is taken back. */
  retell(events: readonly SessionEvent[]): SessionEvent[] {
    this.reload();
    const fresh = events.flatMap((event) => this.add(event));
    const [last, told, retold] = [events.at(-1), this.#told, this.#retold];
    const is_unstored = retold && DELTAS.some((type) => told[type] !== retold[type]);
    return is_unstored && last && last.type !== "turn_finish" ? [...fresh, ...restart(last, retold)] : fresh;
  }

  #new_in(event: SessionEvent, retold: Step): SessionEvent[] {
    const told = this.#told;
    this.#retold = retold.add(event);
    if (retold.after < told.after) return [];
    switch (event.type) {
      case "text_delta":
      case "reasoning_delta": {
        const [old, now] = [told[event.type], retold[event.type]];
        if (old.startsWith(now)) return [];
        return now.startsWith(old) ? [{ ...event, text: now.slice(old.length) }] : restart(event, retold);
      }
      case "tool_output": {
        const fresh = retold.output_of(event) - told.output_of(event);
        return fresh > 0 ? [{ ...event, text: event.text.slice(-fresh) }] : [];
      }
      case "step_finish":
        this.#retold = undefined;
        return told.text_delta === retold.text_delta ? [event] : [...restart(event, retold), event];
      case "retry":
        return [event];
      default:
        return retold.count_of(event) > told.count_of(event) ? [event] : [];
    }
  }
}

/** The events that discard the step's text so far, and then give the new text. */
function restart(event: SessionEvent, step: Step): SessionEvent[] {
  const { session_id, turn_id } = event;
  const deltas = DELTAS.filter((type) => step[type]).map((type) => ({ type, text: step[type], session_id, turn_id }));
  return [step_restarted(event), ...deltas];
}

export function step_restarted({ session_id, turn_id }: SessionEvent): SessionEvent {
  return { type: "retry", attempt: 1, delay_ms: 0, error: SWITCHED, session_id, turn_id };
}
