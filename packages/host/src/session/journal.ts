import type { SessionEvent, TurnResult } from "@downcity/plugin-api";
import { type Awaitable, DowncityError, message_of, type StorageScope } from "@downcity/workspace/protocol";
import { Splice } from "../client/splice.ts";
import type { OnDelta } from "../model/reply.ts";
import { fold } from "../storage/import.ts";
import { session_key } from "../storage/keys.ts";
import { RecordLog } from "../storage/record-log.ts";
import { ignore, is_promise } from "../support/async.ts";
import { stored_result, turn_result } from "./endings.ts";
import { add_events, finish_event, replay_turn, TurnFeed } from "./events.ts";
import type { SessionHost } from "./host.ts";
import type { SessionRecord } from "./records.ts";
import { SessionState } from "./state.ts";

type JournalHost = Pick<SessionHost, "logger" | "observe" | "is_observed">;

/** A session's log, the state that it folds to, and the audience of the events that it stands for. */
export class Journal {
  readonly id: string;
  readonly log: RecordLog<SessionRecord>;
  state = new SessionState();
  readonly listeners = new Set<(event: SessionEvent) => void>();
  /** Unfinished turns that somebody here may be waiting on. */
  readonly feeds = new Map<string, TurnFeed>();
  /** Called when the state may hold records that the log does not. */
  on_diverged: (error: unknown) => void = ignore;
  readonly #host: JournalHost;

  constructor(id: string, scope: StorageScope, host: JournalHost) {
    this.id = id;
    this.#host = host;
    this.log = new RecordLog(scope, session_key(id), `session "${id}"`);
  }

  /** Starts a log that is known to be empty. What a fork or an import brings is past, and makes no events. */
  begin(records: readonly SessionRecord[]): Promise<void> {
    this.log.rewind();
    const written = this.log.append(records);
    if (this.state.header) this.state = new SessionState();
    fold(this.state, records);
    return this.#publish_later([], written, records.length > 1);
  }

  /** Folds what others have written since the last look. False if there is no such session. */
  async catch_up(): Promise<boolean> {
    const page = await this.log.read();
    if (!page) return false;
    try {
      if (page.from_start) this.#start_over(page.records);
      else for (const record of page.records) for (const event of this.#fold([record], true)) this.#tell(event);
    } catch (error) {
      this.log.rewind();
      throw error;
    }
    return true;
  }

  /** Stores records. The state has them at once, and their events go out when they are stored, or `synced` too. */
  commit(records: readonly SessionRecord[], synced = false): Awaitable<void> {
    const written = this.log.append(records);
    const events = this.#fold(records, false);
    if (synced || is_promise(written)) return this.#publish_later(events, written, synced);
    for (const event of events) this.emit(event);
  }

  /** As a synced `commit`, but no plugin hears of it. */
  commit_unobserved(records: readonly SessionRecord[]): Promise<void> {
    const written = this.log.append(records);
    return this.#publish_later(this.#fold(records, false), written, true, (event) => this.#tell(event));
  }

  /** Tells of an event that this process made. Called from outside for what is never stored, such as a retry. */
  emit(event: SessionEvent): void {
    this.#tell(event);
    this.#host.observe(event);
  }

  /** As `emit`, for one reply's deltas. They are so many that a short way of their own shows. */
  delta_emitter(turn_id: string): OnDelta {
    const feed = this.feeds.get(turn_id);
    const { id: session_id, listeners } = this;
    const host = this.#host;
    return (type, text) => {
      if (type !== "text_delta") return this.emit({ type, text, session_id, turn_id });
      feed?.push_text(text);
      if (listeners.size > 0) this.#call_listeners({ type, text, session_id, turn_id });
      if (host.is_observed) host.observe({ type, text, session_id, turn_id });
    };
  }

  feed(turn_id: string): TurnFeed {
    let feed = this.feeds.get(turn_id);
    if (feed) return feed;
    feed = new TurnFeed(turn_id);
    for (const event of replay_turn(this.state, this.id, turn_id)) feed.push(event);
    if (!this.state.results.has(turn_id)) this.feeds.set(turn_id, feed);
    return feed;
  }

  /** Ends the turns that are waited on here without storing that. They stay unfinished in the log. */
  abandon(error: DowncityError, stop_reason: TurnResult["stop_reason"]): void {
    for (const feed of [...this.feeds.values()]) {
      feed.result = turn_result(this.state, feed.id, { stop_reason, error });
      this.emit(finish_event(stored_result(feed.result), this.id));
    }
  }

  #start_over(records: readonly SessionRecord[]): void {
    const state = new SessionState();
    const missed: SessionEvent[][] = [];
    for (const record of records) {
      state.apply(record);
      if (record.type === "turn_finish") missed.push(this.#missed(state, record.result.turn_id));
    }
    if (state.turn) missed.push(this.#missed(state, state.turn.id));
    this.state = state;
    for (const event of missed.flat()) this.#tell(event);
    const unfinished = state.unfinished_turns();
    for (const turn_id of [...this.feeds.keys()].filter((id) => !unfinished.includes(id))) {
      const error = new DowncityError("TURN_INTERRUPTED", "The turn is not in the session's log. Prompt again.");
      const result =
        state.results.get(turn_id) ?? stored_result(turn_result(state, turn_id, { stop_reason: "error", error }));
      this.#tell(finish_event(result, this.id));
    }
  }

  /** What the log holds of a turn that its feed lacks, as after another host took the turn over from this one. */
  #missed(state: SessionState, turn_id: string): SessionEvent[] {
    const feed = this.feeds.get(turn_id);
    if (!feed) return [];
    const splice = new Splice();
    for (const event of feed.so_far()) splice.add(event);
    return splice.retell(replay_turn(state, this.id, turn_id));
  }

  #fold(records: readonly SessionRecord[], with_text: boolean): SessionEvent[] {
    const { state } = this;
    const events: SessionEvent[] = [];
    for (const record of records) {
      state.apply(record);
      add_events(events, record, state, this.id, with_text);
    }
    return events;
  }

  async #publish_later(
    events: SessionEvent[],
    written: Awaitable<void>,
    synced: boolean,
    publish = (event: SessionEvent) => this.emit(event),
  ): Promise<void> {
    try {
      await written;
    } catch (error) {
      this.on_diverged(error);
      throw error;
    }
    if (synced) await this.log.sync();
    for (const event of events) publish(event);
  }

  #tell(event: SessionEvent): void {
    this.feeds.get(event.turn_id)?.push(event);
    if (event.type === "turn_finish") this.feeds.delete(event.turn_id);
    if (this.listeners.size > 0) this.#call_listeners(event);
  }

  #call_listeners(event: SessionEvent): void {
    for (const listener of this.listeners) {
      try {
        const heard = listener(event) as Awaitable<void>;
        if (typeof heard === "object" && is_promise(heard)) heard.then(undefined, this.#listener_failed);
      } catch (error) {
        this.#listener_failed(error);
      }
    }
  }

  readonly #listener_failed = (error: unknown): void => {
    this.#host.logger.error(`A session's listener failed: ${message_of(error)}`, { session_id: this.id });
  };
}
