import type { SessionEvent } from "@downcity/plugin-api";
import type { Custody } from "../../session/custody.ts";

/** A subscription that can tell when its session has dropped it, as closing a session does. */
export interface Hearing {
  is_heard(): boolean;
  stop(): void;
}

export type Source<Event = unknown> = (listener: (event: Event) => void) => Hearing;

export function session_source(custody: Custody): Source<SessionEvent> {
  return (listener) => {
    const { listeners } = custody.journal;
    listeners.add(listener);
    custody.review();
    return {
      is_heard: () => listeners.has(listener),
      stop() {
        listeners.delete(listener);
        custody.review();
      },
    };
  };
}
