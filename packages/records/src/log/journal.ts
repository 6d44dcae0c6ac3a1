import { ignore, Queue } from "@downcity/support";
import { type Awaitable, message_of } from "@downcity/workspace/protocol";
import { Blobs } from "../blobs/blobs.ts";
import { has_blobs } from "../blobs/places.ts";
import { without_blobs } from "../blobs/recent.ts";
import { session_key, waiting_key } from "../keys.ts";
import { RecordLog } from "../record-log.ts";
import type { Handled, LogAddress } from "./inbox.ts";
import type { LiveChannel } from "./live/channel.ts";

/** The fold of a log. Only `apply` changes it. */
export interface LogState<Entry> {
  /** The answers to other hosts' commands, by `command_id`. */
  readonly handled: ReadonlyMap<string, Handled>;
  /** Whether an approval or a question waits for the user. */
  readonly needs_answer?: boolean;
  apply(record: Entry | Handled): void;
}

/** A log, the state that it folds to, and the listeners to the events that its records stand for. */
export abstract class Journal<State extends LogState<Entry>, Entry, Event> {
  readonly id: string;
  readonly address: LogAddress;
  readonly log: RecordLog<Entry | Handled>;
  /** Give it a record that may be large before committing that. The state holds only stand-ins. */
  readonly blobs: Blobs;
  readonly listeners = new Set<(event: Event) => unknown>();
  /** For a log whose events include some that are never stored, where hosts share the storage. */
  readonly live: LiveChannel<Event> | undefined;
  state: State;
  /** Called when the state may hold records that the log does not. */
  on_diverged: (error: unknown) => void = ignore;
  readonly #new_state: () => State;
  /** An event whose values are being loaded, and those that wait behind it. */
  readonly #loading = new Queue();
  readonly #marking = new Queue();

  constructor(address: LogAddress, new_state: () => State) {
    this.id = address.id;
    this.address = address;
    this.log = new RecordLog(address.scope, session_key(address.id), address.what);
    this.blobs = new Blobs(address.scope, address.id);
    this.#new_state = new_state;
    this.state = new_state();
  }

  /** Applies a record to the state, and returns its events. `is_own` says that this process wrote it. */
  protected abstract fold(record: Entry | Handled, is_own: boolean): Event[];

  /** Applies the whole log to `state`, which is new, and tells listeners what they missed since `before`. */
  protected abstract refold(records: readonly (Entry | Handled)[], before: State): void;

  /** Tells listeners the live events of other hosts that come before the next record. */
  protected tell_live(): void {}

  /** Starts a log that is known to be empty. The records of a fork or an import are history, and publish no events. */
  async begin(records: readonly Entry[]): Promise<void> {
    this.log.rewind();
    const written = this.log.append(records);
    this.state = this.#new_state();
    for (const record of records) this.state.apply(record);
    await this.#stored(written, records.length > 1, [], ignore);
    if (this.state.needs_answer) await this.#mark();
  }

  /** Folds what others have written since the last call. False if there is no such log. */
  async catch_up(): Promise<boolean> {
    const page = await this.log.read();
    if (!page) return false;
    // A live event is in storage before the record that follows it, so this finds all that precede these records.
    if (page.records.length > 0 && this.live?.receiver.is_listening) await this.live.receiver.read();
    const before = this.state;
    try {
      if (page.from_start) {
        this.state = this.#new_state();
        this.refold(page.records, before);
      } else {
        for (const record of page.records) {
          this.tell_live();
          for (const event of this.fold(record, false)) this.tell(event);
        }
      }
      this.tell_live();
    } catch (error) {
      this.state = before;
      this.log.rewind();
      throw error;
    }
    await this.#loading.pending;
    return true;
  }

  /**
   * Stores records. The state has them at once, unless the call throws at once. Their events are published when they
   * are stored, and `synced` if that is asked for.
   */
  commit(
    records: readonly (Entry | Handled)[],
    synced = false,
    publish = (event: Event) => this.emit(event),
  ): Promise<void> {
    const written = this.log.append(records, this.live?.sender.flush());
    const events: Event[] = [];
    const { needs_answer } = this.state;
    for (const record of records) events.push(...this.fold(record, true));
    const stored = this.#stored(written, synced, events, publish);
    return this.state.needs_answer === needs_answer ? stored : Promise.all([stored, this.#mark()]).then(ignore);
  }

  /** Publishes an event that this process made. */
  emit(event: Event): void {
    this.tell(event, true);
  }

  /** Listeners get events in order, each with its stored values. */
  tell(event: Event, is_own = false): void {
    if (this.#loading.pending || has_blobs(event))
      this.#loading.run(async () => this.deliver(await this.whole(event), event, is_own)).catch(this.#listener_failed);
    else this.deliver(event, event, is_own);
  }

  /** An event with its stored values. If they cannot be loaded it goes without, and that is logged. */
  whole(event: Event): Promise<Event> {
    return this.blobs.load(event).catch((error) => {
      this.address.logger.error(message_of(error), { session_id: this.id });
      return without_blobs(event);
    });
  }

  /** `stored` is the event with stand-ins, for keeping. A listener's failure is its own: the others and the writer go on. */
  protected deliver(event: Event, _stored: Event, _is_own: boolean): void {
    for (const listener of this.listeners) {
      try {
        (listener(event) as Promise<void> | undefined)?.catch?.(this.#listener_failed);
      } catch (error) {
        this.#listener_failed(error);
      }
    }
  }

  readonly #listener_failed = (error: unknown): void => {
    this.address.logger.error(`A listener of ${this.address.what} failed: ${message_of(error)}`, {
      session_id: this.id,
    });
  };

  /** Creates or removes the `waiting` mark. It is only an index of the log, so a failure is logged and ignored. */
  #mark(): Promise<void> {
    const { scope, id, logger } = this.address;
    return this.#marking
      .run(() => (this.state.needs_answer ? scope.replace(waiting_key(id), []) : scope.remove(waiting_key(id))))
      .catch((error) => logger.warn(message_of(error), { session_id: id }));
  }

  async #stored(
    written: Awaitable<void>,
    synced: boolean,
    events: Event[],
    publish: (event: Event) => void,
  ): Promise<void> {
    try {
      await written;
    } catch (error) {
      this.on_diverged(error);
      throw error;
    }
    if (synced) await this.log.sync();
    for (const event of events) publish(event);
    if (this.#loading.pending) await this.#loading.pending;
  }
}
