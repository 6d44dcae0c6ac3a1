import type { SessionEvent } from "@downcity/plugin-api";
import type { Awaitable } from "@downcity/workspace/protocol";

/** One turn's events. Each reader gets all of them, from the first, at its own pace. */
export class EventFeed implements AsyncIterable<SessionEvent> {
  readonly events: SessionEvent[] = [];
  /** How many are iterating over it. */
  readers = 0;
  #ended = false;
  /** What readers who have caught up wait for. */
  #more: PromiseWithResolvers<void> | undefined;
  readonly #for_reader: (event: SessionEvent) => Awaitable<SessionEvent>;

  constructor(for_reader = (event: SessionEvent): Awaitable<SessionEvent> => event) {
    this.#for_reader = for_reader;
  }

  push(event: SessionEvent): void {
    this.events.push(event);
    this.#wake();
  }

  end(): void {
    this.#ended = true;
    this.#wake();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<SessionEvent> {
    this.readers++;
    try {
      for (let position = 0; position < this.events.length || !this.#ended; ) {
        const event = this.events[position];
        if (event) {
          position++;
          yield this.#for_reader(event);
        } else {
          this.#more ??= Promise.withResolvers();
          await this.#more.promise;
        }
      }
    } finally {
      this.readers--;
    }
  }

  #wake(): void {
    this.#more?.resolve();
    this.#more = undefined;
  }
}
