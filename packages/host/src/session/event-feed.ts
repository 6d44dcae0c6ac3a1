import type { SessionEvent } from "@downcity/plugin-api";
import { next_tick } from "../support/async.ts";

/** One turn's events. Each reader gets all of them, from the first, at its own pace. */
export class EventFeed implements AsyncIterable<SessionEvent> {
  /** A text delta is kept as its text alone, since a long reply has very many. */
  readonly #items: (SessionEvent | string)[] = [];
  #sample: SessionEvent | undefined;
  #ended = false;
  /** What readers who have caught up wait for. */
  #more: PromiseWithResolvers<void> | undefined;
  #waking = false;

  push(event: SessionEvent): void {
    this.#sample ??= event;
    if (event.type === "text_delta") this.push_text(event.text);
    else {
      this.#items.push(event);
      this.#wake();
    }
  }

  /** A text delta, which is never a turn's first event. */
  push_text(text: string): void {
    this.#items.push(text);
    // Waking the readers costs more than a delta does, so the deltas that arrive together wake them once.
    if (!this.#more || this.#waking) return;
    this.#waking = true;
    void next_tick().then(() => {
      this.#waking = false;
      this.#wake();
    });
  }

  so_far(): SessionEvent[] {
    return this.#items.map((_, position) => this.#event_at(position));
  }

  end(): void {
    this.#ended = true;
    this.#wake();
  }

  // Written by hand because a generator costs three promises for each item, which shows in a stream of deltas.
  [Symbol.asyncIterator](): AsyncIterator<SessionEvent> {
    let position = 0;
    const next = (): Promise<IteratorResult<SessionEvent>> => {
      if (position < this.#items.length) return Promise.resolve({ done: false, value: this.#event_at(position++) });
      if (this.#ended) return Promise.resolve({ done: true, value: undefined });
      this.#more ??= Promise.withResolvers();
      return this.#more.promise.then(next);
    };
    return { next };
  }

  #event_at(position: number): SessionEvent {
    const item = this.#items[position] as SessionEvent | string;
    if (typeof item !== "string") return item;
    const { session_id, turn_id } = this.#sample as SessionEvent;
    return { type: "text_delta", text: item, session_id, turn_id };
  }

  #wake(): void {
    this.#more?.resolve();
    this.#more = undefined;
  }
}
