import { type FSWatcher, watch } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { child_of, for_system, unless_failed } from "./paths.ts";

/** The kernel drops events past 16,384, and Node does not tell. Past this many, no watcher is believed. */
const MAX_EVENTS = 8000;
/** The kernel's limit on watches is shared by all of the user's programs. */
const MAX_WATCHERS = 30_000;

/**
 * Knows which folders have changed since they were listed, so that a scan of a large project can pass over the others.
 * It is for Linux, where an event is queued before the call that caused it returns.
 */
export class Watchers {
  readonly #watchers = new Map<string, FSWatcher>();
  readonly #changed = new Set<string>();
  #events = 0;

  /** Takes in the events that have been queued. Call it before a scan. */
  async catch_up(): Promise<void> {
    // The first may come before the event loop next polls.
    await setImmediate();
    await setImmediate();
    if (this.#events > MAX_EVENTS) this.close();
    this.#events = 0;
  }

  has(folder: string): boolean {
    return this.#watchers.has(folder);
  }

  has_changed(folder: string): boolean {
    return this.#changed.has(folder);
  }

  mark(folder: string): void {
    this.#changed.add(folder);
  }

  /** Call it just before the folder is listed. With `afresh`, the path may lead to another folder than it did. */
  listing(folder: string, absolute: string, afresh: boolean): void {
    this.#changed.delete(folder);
    if (!afresh) return;
    this.drop(folder);
    if (this.#watchers.size >= MAX_WATCHERS) return;
    const on_event = (type: string, name: string | null) => {
      this.#events++;
      this.#changed.add(folder);
      if (type === "rename" && name) this.drop(child_of(folder, name));
    };
    const watcher = unless_failed(() =>
      watch(for_system(absolute), { persistent: false, encoding: "latin1" }, on_event),
    );
    if (watcher)
      this.#watchers.set(
        folder,
        watcher.on("error", () => this.drop(folder)),
      );
  }

  drop(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }

  close(): void {
    for (const folder of this.#watchers.keys()) this.drop(folder);
    this.#changed.clear();
  }
}
