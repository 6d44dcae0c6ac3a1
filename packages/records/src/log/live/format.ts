// Live events are those that a session's log never holds, such as deltas. They reach other hosts through two short-lived
// logs: one names who listens, and the other takes the events, for as long as anybody does.
import type { StorageKey, StorageScope } from "@downcity/workspace/protocol";

export const listeners_key = (id: string): StorageKey => ["listeners", id];
export const live_key = (id: string): StorageKey => ["live", id];

export interface LiveEntry<Event> {
  /** How many records the session's log had. Undefined if the sender was not running the session's turn. */
  at?: number | undefined;
  event: Event;
}

/** A record of the live log. */
export interface Batch<Event> {
  format: number;
  time: number;
  sender: string;
  /** The number of its first entry, among all of this sender's. */
  first: number;
  /** It begins where a step does, so a listener needs nothing that came before. */
  whole?: boolean;
  entries: LiveEntry<Event>[];
}

/**
 * The record that a listener appends when it leaves, having appended its id when it joined. Appending, rather than
 * rewriting the list, lets the later of two listeners that leave at once see that the list is empty.
 */
export const left = (listener: string) => `left ${listener}`;

export async function read_listeners(scope: StorageScope, id: string) {
  const records = new Set((await scope.read(listeners_key(id)))?.records);
  const listeners = [...records].filter((record) => !record.startsWith(left("")) && !records.has(left(record)));
  return { listeners, size: records.size };
}
