// Keeps a listener's picture of what waits for the user, and of what is displayed, right across a gap in the events.
// A chat uses it for its members, and the HTTP client for a subscription. It loads no other module.
import type { SessionState } from "@downcity/host/session";
import type { SessionEvent } from "@downcity/plugin-api";

/** The events that stand for what a session displays now, and for its requests that wait. */
export function current_events({ displays, requests, turn }: SessionState, session_id: string): SessionEvent[] {
  const address = { session_id, turn_id: turn?.id ?? "" };
  return [
    ...[...displays.values()].map((shown) => ({ type: "show", ...shown, ...address }) as const),
    ...requests.approvals().map((approval) => ({ type: "approval_request", ...approval, ...address }) as const),
    ...requests.questions().map((question) => ({ type: "question", ...question, ...address }) as const),
  ];
}

/** What a listener knows of one session's requests and displays. */
export class CatchUp {
  readonly #known = new Map<string, SessionEvent>();
  /** What `since` told, whose own events may still be on their way. */
  readonly #early = new Set<string>();

  /** Takes in an event as it happens. False if the listener has had it already, from `since`. */
  add(event: SessionEvent): boolean {
    if (event.type === "tool_result") this.#forget_approval(event.call_id);
    const key = key_of(event);
    if (key === undefined) return true;
    if (this.#early.delete(key) && !this.#changes(key, event)) return false;
    if (is_end(event)) this.#known.delete(key);
    else this.#known.set(key, event);
    return true;
  }

  /** The events that take the listener from what it knows to these `current_events`. */
  since(current: readonly SessionEvent[]): SessionEvent[] {
    const keys = new Set(current.map(key_of));
    const ended = [...this.#known].flatMap(([key, event]) => (keys.has(key) ? [] : end_of(event)));
    const missed = [...ended, ...current.filter((event) => this.#changes(key_of(event) as string, event))];
    for (const event of missed) {
      this.add(event);
      this.#early.add(key_of(event) as string);
    }
    return missed;
  }

  #changes(key: string, event: SessionEvent): boolean {
    const known = this.#known.get(key);
    if (is_end(event) || !known) return is_end(event) === Boolean(known);
    if (event.type !== "show" || known.type !== "show") return false;
    return event.markdown !== known.markdown || event.place !== known.place;
  }

  /** An approval of the turn's own call has no `request_end`. */
  #forget_approval(call_id: string): void {
    for (const [key, event] of this.#known)
      if (event.type === "approval_request" && event.call_id === call_id && !event.child_id) this.#known.delete(key);
  }
}

/** The same for all the events about one display, or one request. */
function key_of(event: SessionEvent): string | undefined {
  if (event.type === "show") return `show ${event.id}`;
  if (event.type === "question") return event.question_id;
  if (event.type === "approval_request") return event.approval_id;
  return event.type === "request_end" ? event.id : undefined;
}

const is_end = (event: SessionEvent) => event.type === "request_end" || (event.type === "show" && !event.markdown);

function end_of(event: SessionEvent): SessionEvent {
  if (event.type === "show") return { ...event, markdown: "" };
  return { type: "request_end", id: key_of(event) as string, session_id: event.session_id, turn_id: event.turn_id };
}
