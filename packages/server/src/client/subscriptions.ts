import { ignore } from "@downcity/support";
import { invalid_option } from "@downcity/workspace/checks";
import type { Call, Connection } from "./connection.ts";
import { follow } from "./event-stream.ts";

export interface SubscribeOptions {
  /** Events were missed, as when the connection came back on another host. Read the state again. */
  on_reload?(): void;
  /** The subscription has ended for good, as when the session was removed. */
  on_error?(error: unknown): void;
}

/** One listener's fault must not cost the others their events, nor look like a lost connection. */
export function guarded(call: () => unknown): void {
  try {
    (call() as Promise<unknown> | undefined)?.then?.(undefined, console.error);
  } catch (error) {
    console.error(error);
  }
}

/** The listeners of one stream, which share a connection for as long as there are any. */
export class Subscriptions<Event> {
  readonly #connection: Connection;
  readonly #call: Call;
  readonly #listeners = new Set<SubscribeOptions & { listener(event: Event): void }>();
  #stop: AbortController | undefined;
  /** Resolves once the server is listening, or the first try has failed. A command waits, so its events are heard. */
  opened: Promise<void> | undefined;

  constructor(connection: Connection, call: Call) {
    this.#connection = connection;
    this.#call = call;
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
    let is_late = false;
    let has_opened = false;
    follow(
      this.#connection,
      { ...this.#call, signal },
      {
        patience_ms: Infinity,
        on_drop() {
          is_late = !has_opened;
          opened.resolve();
        },
        on_frames: (frames) => {
          has_opened = true;
          opened.resolve();
          for (const { event, data } of frames) {
            for (const each of signal.aborted ? [] : this.#listeners) {
              if (event === "message") guarded(() => each.listener(data as Event));
              else if (event === "reload" || is_late) guarded(() => each.on_reload?.());
            }
          }
        },
      },
    )
      .catch((error) => {
        if (signal.aborted) return;
        const listeners = [...this.#listeners];
        this.clear();
        for (const each of listeners) guarded(() => each.on_error?.(error));
      })
      .then(opened.resolve, ignore);
  }
}
