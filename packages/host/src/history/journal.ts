import type { Logger, SessionEvent, TurnResult } from "@downcity/plugin-api";
import { FORMAT, HEAD_RECORDS, Journal, title_key } from "@downcity/records";
import { DowncityError, type StorageScope } from "@downcity/workspace/protocol";
import { EventDeduplicator } from "./deduplicator.ts";
import { stored_result, turn_result } from "./endings.ts";
import { events_of, finish_event, replay_turn, TurnFeed } from "./events.ts";
import { LiveEvents } from "./live.ts";
import type { SessionRecord } from "./records.ts";
import { SessionState } from "./state.ts";

export interface SessionAudience {
  readonly logger: Logger;
  /** Other hosts use the same storage. */
  readonly shared?: boolean | undefined;
  /** Tells the plugins of an event that this process made. */
  observe?(event: SessionEvent): void;
  /** This process has stored records. */
  on_commit?(): void;
}

/** A session's journal, which also keeps the events of each turn that somebody here may be waiting on. */
export class SessionJournal extends Journal<SessionState, SessionRecord, SessionEvent> {
  /** By the ids of unfinished turns. */
  readonly feeds = new Map<string, TurnFeed>();
  override readonly live: LiveEvents | undefined;
  readonly #audience: SessionAudience;
  #next_commit: PromiseWithResolvers<void> | undefined;

  constructor(id: string, scope: StorageScope, audience: SessionAudience) {
    super({ id, scope, what: `session "${id}"`, logger: audience.logger }, () => new SessionState());
    this.#audience = audience;
    this.live = audience.shared ? new LiveEvents(this.address, () => this.tell_live()) : undefined;
  }

  override async begin(records: readonly SessionRecord[]): Promise<void> {
    await super.begin(records);
    await this.#copy_title();
  }

  override commit(records: readonly SessionRecord[], synced?: boolean, publish?: (event: SessionEvent) => void) {
    const { count, format, calls } = this.state;
    // The calls of a step that an older format stored are still read by that format's rules.
    const upgrade: SessionRecord[] = format < FORMAT && calls.size === 0 ? [{ type: "format", format: FORMAT }] : [];
    const stored = super.commit([...upgrade, ...records], synced, publish);
    const has_new_title = this.state.titled_at > count;
    this.#next_commit?.resolve();
    this.#next_commit = undefined;
    return stored.then(() => {
      this.#audience.on_commit?.();
      return has_new_title ? this.#copy_title() : undefined;
    });
  }

  /** Publishes an event that is never stored, to the listeners on every host. A child's event is not `is_own`. */
  emit_live(event: SessionEvent, is_own = true): void {
    this.live?.sender.add({ at: this.log.writer && this.state.turn && this.state.count, event });
    this.tell(event, is_own);
  }

  protected override tell_live(): void {
    for (const event of this.live?.take(this.state) ?? []) this.tell(event);
  }

  /** Resolves when this process next adds to the state. */
  next_commit(): Promise<void> {
    this.#next_commit ??= Promise.withResolvers();
    return this.#next_commit.promise;
  }

  protected override deliver(event: SessionEvent, stored: SessionEvent, is_own: boolean): void {
    this.feeds.get(event.turn_id)?.push(stored);
    if (event.type === "turn_finish") this.feeds.delete(event.turn_id);
    super.deliver(event, stored, is_own);
    if (is_own) this.#audience.observe?.(event);
  }

  feed(turn_id: string): TurnFeed {
    let feed = this.feeds.get(turn_id);
    if (feed) return feed;
    feed = new TurnFeed(turn_id, this);
    for (const event of replay_turn(this.state, this.id, turn_id)) feed.push(event);
    for (const event of this.live?.unstored(turn_id, this.state) ?? []) feed.push(event);
    if (turn_id && !this.state.results.has(turn_id)) this.feeds.set(turn_id, feed);
    return feed;
  }

  /** Ends the turns that are waited on here without storing that. They stay unfinished in the log. */
  abandon(error: DowncityError, stop_reason: TurnResult["stop_reason"]): void {
    for (const feed of [...this.feeds.values()]) {
      feed.result = turn_result(this.state, feed.id, { stop_reason, error });
      this.emit(finish_event(stored_result(feed.result), this.id));
    }
  }

  protected fold(record: SessionRecord, is_own: boolean): SessionEvent[] {
    this.state.apply(record);
    const events = events_of(record, this.state, this.id, !is_own);
    return this.live?.after(record, this.state, events) ?? events;
  }

  protected refold(records: readonly SessionRecord[]): void {
    const { state } = this;
    const missed: SessionEvent[][] = [];
    for (const record of records) {
      state.apply(record);
      this.live?.after(record, state);
      if (record.type === "turn_finish") missed.push(this.#missed(record.result.turn_id));
    }
    if (state.turn) missed.push(this.#missed(state.turn.id));
    for (const event of missed.flat()) this.tell(event);
    const unfinished = state.unfinished_turns();
    for (const turn_id of [...this.feeds.keys()].filter((id) => !unfinished.includes(id))) {
      const error = new DowncityError("TURN_INTERRUPTED", "The turn is not in the session's log. Prompt again.");
      const result =
        state.results.get(turn_id) ?? stored_result(turn_result(state, turn_id, { stop_reason: "error", error }));
      this.tell(finish_event(result, this.id));
    }
  }

  /** Stores the title beside the log, because a listing reads only a log's first records. */
  async #copy_title(): Promise<void> {
    const { title, titled_at } = this.state;
    if (titled_at <= HEAD_RECORDS) return;
    await this.address.scope.replace(title_key(this.id), [JSON.stringify({ format: FORMAT, title })]);
  }

  /** What the log holds of a turn that its feed lacks, as after another host took the turn over from this one. */
  #missed(turn_id: string): SessionEvent[] {
    const feed = this.feeds.get(turn_id);
    if (!feed) return [];
    const deduplicator = new EventDeduplicator();
    for (const event of feed.events) deduplicator.add(event);
    return deduplicator.retell(replay_turn(this.state, this.id, turn_id));
  }
}
