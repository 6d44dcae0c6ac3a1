import { deep_freeze } from "@downcity/support";
import { number_option, refuse_unknown } from "@downcity/workspace/checks";
import type { Blobs } from "./blobs.ts";
import { type Holder, has_blobs, places_in, value_at, with_value } from "./places.ts";

/** A message or an event without what lies beside the log: its `data` is empty, and a result is only its start. */
export function without_blobs<T>(item: T): T {
  if (!has_blobs(item)) return item;
  let { blobs = [], ...rest } = item as Holder;
  for (const { path } of blobs)
    if (path.at(-1) === "data" && value_at(rest, path) !== undefined) rest = with_value(rest, path, "");
  return deep_freeze(
    rest.message ? { ...rest, message: without_blobs(rest.message) } : { ...rest, partial: true },
  ) as T;
}

/**
 * Loads the values of messages, and caches those of its last call, for a reader that asks for the same ones repeatedly.
 */
export class RecentMessages {
  readonly #blobs: Blobs;
  readonly #max_bytes: number;
  #loaded = new Map<unknown, unknown>();

  constructor(blobs: Blobs, max_bytes = 32_000_000) {
    this.#blobs = blobs;
    this.#max_bytes = max_bytes;
  }

  /** Loads the newest messages' values, up to `max_bytes`. An older message, or one that cannot be loaded, is `partial`. */
  async load<T>(messages: readonly T[]): Promise<T[]> {
    const result = messages.slice();
    const loaded = new Map<unknown, unknown>();
    let room = this.#max_bytes;
    for (let index = result.length - 1; index >= 0; index--) {
      const message = result[index] as T;
      if (!has_blobs(message)) continue;
      const whole = room > 0 && (this.#loaded.get(message) ?? (await this.#blobs.load(message).catch(() => undefined)));
      if (whole) loaded.set(message, whole);
      result[index] = (whole as T) || without_blobs(message);
      for (const { bytes } of places_in(message as Holder)) room -= bytes;
    }
    this.#loaded = loaded;
    return result;
  }
}

/** What `messages(options)` returns. */
export function load_messages<T>(blobs: Blobs, messages: readonly T[], options: { max_bytes?: number }): Promise<T[]> {
  refuse_unknown("messages()", options, ["max_bytes"]);
  if (options.max_bytes === undefined) return blobs.load_all(messages.slice());
  return new RecentMessages(blobs, number_option("max_bytes", options.max_bytes, 0)).load(messages);
}
