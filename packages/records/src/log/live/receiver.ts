import { ignore, Queue } from "@downcity/support";
import { RecordLog } from "../../record-log.ts";
import { Follower } from "../follower.ts";
import type { LogAddress } from "../inbox.ts";
import { type Batch, type LiveEntry, left, listeners_key, live_key, read_listeners } from "./format.ts";

/** How many senders are remembered. */
const MAX_SENDERS = 32;
/** How many records the list of listeners may have beyond those who are on it. */
const MAX_PAST_RECORDS = 100;

/** Asks other hosts for a session's live events, and reads each of them once. A failure only loses live events. */
export class LiveReceiver<Event> {
  readonly #address: LogAddress;
  readonly #name: string;
  readonly #log: RecordLog<Batch<Event>>;
  readonly #followers: Follower[];
  readonly #reads = new Queue();
  readonly #list_changes = new Queue();
  /** The number of the entry that comes next, by sender. */
  readonly #next = new Map<string, number>();
  /** Read, and not yet taken. */
  #entries: LiveEntry<Event>[] = [];
  /** Its id on the list of listeners. Each time it has a new one, so that senders repeat the step under way. */
  #listener: string | undefined;
  #has_read = false;
  /** A read that has yet to begin. */
  #queued: Promise<void> | undefined;

  constructor(address: LogAddress, name: string, on_entries: () => void) {
    const { scope, id, what } = address;
    this.#address = address;
    this.#name = name;
    this.#log = new RecordLog(scope, live_key(id), `the live events of ${what}`);
    this.#followers = [
      new Follower(scope, live_key(id), () => this.read().then(on_entries)),
      new Follower(scope, listeners_key(id), () => this.#list_changes.run(() => this.#join()).catch(ignore)),
    ];
  }

  get is_listening(): boolean {
    return this.#listener !== undefined;
  }

  /** Begins or ends listening. If that leaves a change to the list under way, the result resolves after it. */
  listen(is_wanted: boolean): Promise<void> | undefined {
    const listener = this.#listener;
    if (is_wanted !== this.is_listening) {
      this.#listener = is_wanted ? `${this.#name} ${crypto.randomUUID()}` : undefined;
      this.#has_read = false;
      for (const follower of this.#followers) follower.want(is_wanted ? "listening" : "nothing");
      if (listener) this.#list_changes.run(() => this.#leave(listener)).catch(ignore);
    }
    return this.#list_changes.pending;
  }

  /** Reads all that was sent before this call. Never rejects. */
  read(): Promise<void> {
    this.#queued ??= this.#reads.run(async () => {
      this.#queued = undefined;
      if (this.is_listening) await this.#read().catch(() => this.#log.rewind());
    });
    return this.#queued;
  }

  /** The entries that were sent before the session's log had more than `count` records. */
  take(count: number): LiveEntry<Event>[] {
    const end = this.#entries.findIndex(({ at = 0 }) => at > count);
    return this.#entries.splice(0, end < 0 ? Infinity : end);
  }

  async #read(): Promise<void> {
    const is_first = !this.#has_read;
    this.#has_read = true;
    for (const { sender, first, whole, entries } of (await this.#log.read())?.records ?? []) {
      const next = this.#next.get(sender) ?? 0;
      if (sender === this.#name || (first > next && !whole)) continue;
      this.#next.delete(sender);
      this.#next.set(sender, Math.max(next, first + entries.length));
      if (this.#next.size > MAX_SENDERS) this.#next.delete(this.#next.keys().next().value as string);
      // An entry with no place in the session's log cannot show whether it is stale, so none from the past is taken.
      for (const entry of entries.slice(Math.max(next - first, 0)))
        if (!is_first || entry.at !== undefined) this.#entries.push(entry);
    }
  }

  async #join(): Promise<void> {
    const { scope, id } = this.#address;
    const listener = this.#listener;
    if (listener && !(await read_listeners(scope, id)).listeners.includes(listener))
      await scope.append(listeners_key(id), [listener]);
  }

  /** A listener who is still there when the list is removed sees that, and joins again. */
  async #leave(listener: string): Promise<void> {
    const { scope, id } = this.#address;
    await scope.append(listeners_key(id), [left(listener)]);
    const { listeners, size } = await read_listeners(scope, id);
    if (listeners.length === 0) await scope.remove(live_key(id));
    if (listeners.length === 0 || size > listeners.length + MAX_PAST_RECORDS) await scope.remove(listeners_key(id));
  }
}
