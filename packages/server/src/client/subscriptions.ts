import type { GroupEvent } from "@downcity/group";
import { CatchUp } from "@downcity/group/catch-up";
import type { SessionEvent } from "@downcity/plugin-api";
import { invalid_option } from "@downcity/workspace/checks";
import type { Endpoint } from "./endpoint.ts";
import { follow } from "./event-stream.ts";

export interface SubscribeOptions {
  /**
   * Events were missed, as when the connection came back on another host. Read the state again, except for approvals,
   * questions and displays: the listener gets an event for each one that has changed.
   */
  on_reload?(): void;
  /** The subscription has ended for good, as when the session was removed. */
  on_error?(error: unknown): void;
}

/** Calls a listener. What it throws is logged, so that it neither stops the others nor looks like a lost connection. */
export function call_listener(call: () => unknown): void {
  try {
    (call() as Promise<unknown> | undefined)?.then?.(undefined, console.error);
  } catch (error) {
    console.error(error);
  }
}

/** The listeners of one stream, which share a connection for as long as there are any. */
export class Subscriptions<Event extends SessionEvent | GroupEvent> {
  readonly #endpoint: Endpoint;
  readonly #listeners = new Set<SubscribeOptions & { listener(event: Event): void }>();
  #stop: AbortController | undefined;
  /** Resolves once the server is listening, or the first try has failed. Commands wait for it, to miss no event. */
  opened: Promise<void> | undefined;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  add(listener: (event: Event) => void, options: SubscribeOptions = {}): () => void {
    if (typeof listener !== "function") throw invalid_option("listener", "a function", listener);
    const entry = { ...options, listener };
    this.#listeners.add(entry);
    if (!this.#stop) this.#open();
    return () => {
      if (this.#listeners.delete(entry) && this.#listeners.size === 0) this.clear();
    };
  }

  clear(): void {
    this.#listeners.clear();
    this.#stop?.abort();
    this.#stop = undefined;
  }

  #open(): void {
    this.#stop = new AbortController();
    const { signal } = this.#stop;
    const opened = Promise.withResolvers<void>();
    this.opened = opened.promise;
    // If the first try fails, commands go ahead, and their events may be missed.
    let is_late = false;
    let has_opened = false;
    const known = new Known();
    follow(this.#endpoint, {
      signal,
      on_drop() {
        is_late = !has_opened;
        opened.resolve();
      },
      on_frames: (frames) => {
        opened.resolve();
        for (const { event, data } of frames) {
          const is_gap = event === "reload" || (event === "open" && is_late);
          const { current = [] } = data as { current?: Event[] };
          if (!has_opened && !is_gap) known.start(current);
          has_opened = true;
          const events = event === "message" ? known.add(data as Event) : is_gap ? known.since(current) : [];
          for (const each of signal.aborted ? [] : this.#listeners) {
            if (is_gap) call_listener(() => each.on_reload?.());
            for (const told of events) call_listener(() => each.listener(told as Event));
          }
        }
      },
    })
      .catch((error) => {
        if (signal.aborted) return;
        const listeners = [...this.#listeners];
        this.clear();
        for (const each of listeners) call_listener(() => each.on_error?.(error));
      })
      .finally(opened.resolve);
  }
}

type AnyEvent = SessionEvent | GroupEvent;

/** What listeners know of the requests and displays of a session, or of each member of a chat. */
class Known {
  /** By the member's id, and under "" for a session. `wrap` makes the stream's event of the session's own. */
  readonly #sessions = new Map<string, { catch_up: CatchUp; wrap(event: SessionEvent): AnyEvent }>();

  start(current: readonly AnyEvent[]): void {
    for (const event of current) this.add(event);
  }

  /** The event, unless it was told already. */
  add(event: AnyEvent): AnyEvent[] {
    return this.#session_of(event).catch_up.add(own_event(event)) ? [event] : [];
  }

  since(current: readonly AnyEvent[]): AnyEvent[] {
    const by_session = Map.groupBy(current, (event) => this.#session_of(event));
    return [...this.#sessions.values()].flatMap((session) =>
      session.catch_up.since((by_session.get(session) ?? []).map(own_event)).map(session.wrap),
    );
  }

  #session_of(event: AnyEvent) {
    const key = event.type === "member" ? event.agent_id : "";
    const wrap = (own: SessionEvent) => (event.type === "member" ? { ...event, event: own } : own);
    const session = this.#sessions.get(key) ?? { catch_up: new CatchUp(), wrap };
    this.#sessions.set(key, session);
    return session;
  }
}

/** A chat's other events pass for a session's, as none has the type of a request or a display. */
const own_event = (event: AnyEvent) => (event.type === "member" ? event.event : event) as SessionEvent;
