/** A sequence that grows until it is ended. Each reader gets all of it, from the start, at its own pace. */
export class EventFeed<Item> implements AsyncIterable<Item> {
  readonly #items: Item[] = [];
  #waiting: (() => void)[] = [];
  #ended = false;

  push(item: Item): void {
    this.#items.push(item);
    if (this.#waiting.length > 0) this.#wake();
  }

  end(): void {
    this.#ended = true;
    this.#wake();
  }

  // Written by hand because a generator costs three promises for each item, which shows in a stream of deltas.
  [Symbol.asyncIterator](): AsyncIterator<Item> {
    let position = 0;
    const result_at = (index: number): IteratorResult<Item> =>
      index < this.#items.length
        ? { done: false, value: this.#items[index] as Item }
        : { done: true, value: undefined };
    const next = (): Promise<IteratorResult<Item>> => {
      if (position < this.#items.length || this.#ended) return Promise.resolve(result_at(position++));
      return new Promise((resolve) => {
        this.#waiting.push(() =>
          resolve(position < this.#items.length || this.#ended ? result_at(position++) : next()),
        );
      });
    };
    return { next };
  }

  #wake(): void {
    const waiting = this.#waiting;
    this.#waiting = [];
    for (const wake of waiting) wake();
  }
}
