import { invalid_option } from "@downcity/workspace/checks";
import type { Endpoint } from "./endpoint.ts";
import { follow } from "./event-stream.ts";

export interface SubscribeOptions {
  /** Events were missed, as when the connection came back on another host. Read the state again. */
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
export class Subscriptions<Event> {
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
    follow(this.#endpoint, {
      signal,
      on_drop() {
        is_late = !has_opened;
        opened.resolve();
      },
      on_frames: (frames) => {
        has_opened = true;
        opened.resolve();
        for (const { event, data } of frames) {
          for (const each of signal.aborted ? [] : this.#listeners) {
            if (event === "message") call_listener(() => each.listener(data as Event));
            else if (event === "reload" || is_late) call_listener(() => each.on_reload?.());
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
