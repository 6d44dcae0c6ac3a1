import { sleep } from "@downcity/support";
import { is_object } from "@downcity/workspace/checks";
import type { Edit } from "../../client/wire.ts";
import type { Log } from "./channels.ts";
import { type EventStream, frame } from "./event-stream.ts";

/** Changes that come closer together than this go out as one. */
const FRAME_MS = 25;
/** Some changes have no event, such as a prompt that is stored or an approval that is answered. */
const POLL_MS = 250;
/** How far the window of messages may grow before it is moved up to the end. */
const SLACK = 500;

/** The messages from some index to the end. The index stays put while it can, so that new ones are just appended. */
export class MessageWindow {
  readonly #limit: number;
  #start = Infinity;

  constructor(limit: number) {
    this.#limit = limit;
  }

  of<Item>(all: readonly Item[]): { start: number; messages: Item[] } {
    const size = all.length - this.#start;
    if (size < 0 || size > this.#limit + SLACK) this.#start = Math.max(all.length - this.#limit, 0);
    return { start: this.#start, messages: all.slice(this.#start) };
  }
}

export function send_view(stream: EventStream, log: Log, read: () => Promise<object>): Promise<void> {
  return on_changes(stream, log, edit_sender(stream, read));
}

/**
 * Returns a function that sends a state, and at each later call how it has changed. Nothing queues: a slow reader is sent
 * fewer and larger changes, and one that reconnects, to any host, starts from the state as it is. `read` must not change
 * what it has returned before.
 */
export function edit_sender(stream: EventStream, read: () => Promise<object>): () => Promise<"sent" | "unchanged"> {
  let sent: object | undefined;
  return async () => {
    const state = await read();
    const edits = diff(sent, state, []);
    sent = state;
    if (edits.length === 0) return "unchanged";
    await stream.send(frame(edits));
    return "sent";
  };
}

/** Calls `send` now and whenever the log may have changed, until it says `end`, or the stream or the log is closed. */
export async function on_changes(stream: EventStream, log: Log, send: () => Promise<"sent" | "unchanged" | "end">) {
  const changes = stream.poll(POLL_MS);
  const unsubscribe = log.listen(changes.notify);
  try {
    while (!stream.signal.aborted && log.journal.listeners.has(changes.notify) && !log.is_gone) {
      const outcome = await send();
      if (outcome === "end") return;
      if (outcome === "sent") await sleep(FRAME_MS);
      await changes.wait();
    }
  } finally {
    unsubscribe();
  }
}

export function diff(old: unknown, now: unknown, path: string[]): Edit[] {
  if (old === now) return [];
  if (typeof old === "string" && typeof now === "string" && now.startsWith(old)) {
    return [{ path, append: now.slice(old.length) }];
  }
  if (Array.isArray(old) && Array.isArray(now) && now.length >= old.length) {
    const has_grown = old.every((item, index) => item === now[index] || diff(item, now[index], []).length === 0);
    if (has_grown) return now.length > old.length ? [{ path, append: now.slice(old.length) }] : [];
  }
  if (!is_object(old) || !is_object(now)) return [{ path, set: now }];
  const own = (value: Record<string, unknown>, key: string) => (Object.hasOwn(value, key) ? value[key] : undefined);
  const keys = new Set([...Object.keys(old), ...Object.keys(now)]);
  return [...keys].flatMap((key) => diff(own(old, key), own(now, key), [...path, key]));
}
