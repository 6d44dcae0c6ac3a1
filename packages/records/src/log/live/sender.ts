import { ignore, in_background, Queue } from "@downcity/support";
import { message_of } from "@downcity/workspace/protocol";
import { FORMAT } from "../../record-log.ts";
import type { LogAddress } from "../inbox.ts";
import { type Batch, type LiveEntry, listeners_key, live_key, read_listeners } from "./format.ts";

/** Events that come closer together than this go out as one record. */
const BATCH_MS = 40;
/** How much of one step is kept for a listener who comes late, and how much is written between two trims of the log. */
const MAX_CHARACTERS = 8_000_000;
/** How often the log is trimmed, down to the last half of this time. */
const TRIM_MS = 60_000;
/** How long sending goes on once the list of listeners is empty, and how long an idle sender watches that list. */
const LINGER_MS = 5000;

/** Writes a session's live events to storage while another host listens. A failure only loses live events. */
export class LiveSender<Event> {
  readonly #address: LogAddress;
  readonly #name: string;
  readonly #writes = new Queue();
  readonly #reads = new Queue();
  /** The entries of the step under way, their sizes, and how many of them have been sent. */
  #held: { entry: LiveEntry<Event>; size: number }[] = [];
  #held_size = 0;
  #sent = 0;
  /** How many entries there have been. */
  #count = 0;
  #listeners: string[] = [];
  /** Undefined until the list of listeners has been read. */
  #wanted_until: number | undefined;
  /** Set while the list is watched. It resolves after the first read, to the function that ends the watch. */
  #watching: Promise<() => void> | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #trim_at = 0;
  #written = 0;

  /** Listeners whose ids begin with `name` are this process's own. */
  constructor(address: LogAddress, name: string) {
    this.#address = address;
    this.#name = name;
  }

  add(entry: LiveEntry<Event>): void {
    this.#watching ??= this.#watch();
    const size = JSON.stringify(entry).length;
    this.#held.push({ entry, size });
    this.#held_size += size;
    this.#count++;
    if (this.#held_size > MAX_CHARACTERS) this.#drop_oldest();
    this.#flush_soon();
  }

  /** Resolves when the entries so far are in storage. Undefined if there is nothing to wait for. Never rejects. */
  flush(): Promise<void> | undefined {
    if (this.#is_in_step) this.#send();
    else this.end_step();
    return this.#writes.pending;
  }

  /** The step is over, and is not sent to listeners who come later. */
  end_step(): void {
    this.#send();
    this.#held = [];
    this.#held_size = this.#sent = 0;
  }

  get #is_wanted(): boolean {
    return Date.now() < (this.#wanted_until ?? Infinity);
  }

  get #is_in_step(): boolean {
    return this.#held.at(-1)?.entry.at !== undefined;
  }

  #send(): void {
    if (this.#sent === this.#held.length || !this.#is_wanted) return;
    const entries = this.#held.slice(this.#sent).map(({ entry }) => entry);
    const batch = { first: this.#count - entries.length, whole: this.#sent === 0, entries };
    this.#sent = this.#held.length;
    void this.#writes.run(() => this.#write(batch).catch(this.#failed));
  }

  #flush_soon(): void {
    const flush = async () => {
      await this.#writes.pending;
      this.#timer = undefined;
      void this.flush();
    };
    if (this.#is_wanted || !this.#is_in_step) this.#timer ??= in_background(setTimeout(flush, BATCH_MS));
  }

  #drop_oldest(): void {
    const kept = newest(this.#held, ({ size }) => size);
    this.#sent = Math.max(this.#sent - (this.#held.length - kept.length), 0);
    this.#held = kept;
    this.#held_size = kept.reduce((sum, { size }) => sum + size, 0);
  }

  async #watch(): Promise<() => void> {
    const { scope, id } = this.#address;
    const look = () => this.#reads.run(() => this.#read_listeners().catch(this.#failed));
    const unwatch = await scope.watch(listeners_key(id), look).catch(this.#failed);
    await look();
    let count = this.#count;
    const timer = setInterval(() => {
      if (count === this.#count && this.#held.length === 0 && !this.#writes.pending) void this.#stop_watching();
      count = this.#count;
    }, LINGER_MS);
    in_background(timer);
    return () => {
      clearInterval(timer);
      unwatch?.();
    };
  }

  async #read_listeners(): Promise<void> {
    const { scope, id } = this.#address;
    const { listeners } = await read_listeners(scope, id);
    const others = listeners.filter((listener) => !listener.startsWith(this.#name));
    if (!this.#watching) return;
    this.#wanted_until = others.length > 0 ? Infinity : Math.min(this.#wanted_until ?? 0, Date.now() + LINGER_MS);
    if (others.some((listener) => !this.#listeners.includes(listener))) {
      this.#sent = 0;
      this.#flush_soon();
    }
    this.#listeners = others;
  }

  /**
   * Called when idle. It removes the live log only if nobody listens, since otherwise the last listener to leave does.
   */
  async #stop_watching(): Promise<void> {
    const { scope, id } = this.#address;
    const is_left_over = this.#written > 0 && this.#listeners.length === 0;
    void this.#watching?.then((stop) => stop());
    this.#watching = this.#wanted_until = undefined;
    this.#listeners = [];
    this.#written = this.#trim_at = 0;
    if (is_left_over) await this.#writes.run(() => scope.remove(live_key(id))).catch(ignore);
  }

  async #write(batch: Pick<Batch<Event>, "first" | "whole" | "entries">): Promise<void> {
    const { scope, id } = this.#address;
    await this.#watching;
    if (!this.#is_wanted) return;
    if (Date.now() >= this.#trim_at || this.#written > MAX_CHARACTERS) await this.#trim();
    const line = this.#line(batch);
    this.#written += line.length;
    await scope.append(live_key(id), [line]);
  }

  /** The log begins with an empty batch, which says how old it is and costs little to read again. */
  async #trim(): Promise<void> {
    const { scope, id } = this.#address;
    const key = live_key(id);
    const age_of = (line: string) => Math.abs(Date.now() - (JSON.parse(line) as Batch<Event>).time);
    const header = this.#line({ first: 0, entries: [] });
    const [head] = (await scope.read(key, { limit: 1 }))?.records ?? [];
    this.#trim_at = Date.now() + TRIM_MS - (head ? age_of(head) : 0);
    if (!head) await scope.append(key, [header]);
    if (Date.now() < this.#trim_at && this.#written <= MAX_CHARACTERS) return;
    const recent = ((await scope.read(key))?.records ?? []).filter((line) => age_of(line) < TRIM_MS / 2);
    await scope.replace(key, [header, ...newest(recent, (line) => line.length)]);
    // Those who still listen put their names back, and so the names that dead hosts left are gone.
    await scope.remove(listeners_key(id));
    this.#trim_at = Date.now() + TRIM_MS;
    this.#written = 0;
  }

  #line(batch: Pick<Batch<Event>, "first" | "whole" | "entries">): string {
    return JSON.stringify({ format: FORMAT, time: Date.now(), sender: this.#name, ...batch } satisfies Batch<Event>);
  }

  readonly #failed = (error: unknown): undefined => {
    this.#address.logger.debug(`Live events were not passed on: ${message_of(error)}`, {
      session_id: this.#address.id,
    });
  };
}

/** The last items that fit in half of the limit, and at least one. */
function newest<Item>(items: Item[], size_of: (item: Item) => number): Item[] {
  let size = 0;
  const last_dropped = items.findLastIndex((item) => {
    size += size_of(item);
    return size > MAX_CHARACTERS / 2;
  });
  return items.slice(Math.min(last_dropped + 1, items.length - 1));
}
