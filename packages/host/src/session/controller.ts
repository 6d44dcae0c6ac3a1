import type { SessionEvent, Turn } from "@downcity/plugin-api";
import { ignore } from "@downcity/support";
import { DowncityError, type StorageScope } from "@downcity/workspace/protocol";
import { interrupted, stopped } from "../history/endings.ts";
import { SessionJournal } from "../history/journal.ts";
import type { SessionRecord } from "../history/records.ts";
import type { SessionState } from "../history/state.ts";
import { LogController } from "../log/controller.ts";
import { CommandQueue } from "../turn/commands.ts";
import type { Run, SessionHost, SessionModels } from "../turn/context.ts";
import type { LeaseHolders } from "./lease-holders.ts";
import { type Command, SessionWriter } from "./writer.ts";

/** What a session needs of its store. */
export interface StoreContext {
  readonly scope: StorageScope;
  readonly host: SessionHost;
  readonly models: SessionModels;
  /** Other hosts use the same storage. A writer then keeps its lease only while it works. */
  readonly shared: boolean;
  /** Closing leaves a turn to the next writer, rather than stopping it. */
  readonly hands_over: boolean;
  readonly holders: LeaseHolders<SessionController>;
  not_found(id: string): Promise<DowncityError>;
}

/** A session's log, and what becomes of its turns when a writer comes, goes or dies. */
export class SessionController extends LogController<
  SessionRecord,
  SessionEvent,
  Command,
  Turn | undefined,
  SessionWriter
> {
  readonly journal: SessionJournal;
  declare protected readonly commands: CommandQueue<Run>;
  readonly #store: StoreContext;

  constructor(id: string, store: StoreContext) {
    const journal = new SessionJournal(id, store.scope, store.host);
    super(journal, { shared: store.shared, signal: store.host.signal }, new CommandQueue());
    this.journal = journal;
    this.#store = store;
  }

  async create(records: readonly SessionRecord[]): Promise<void> {
    if (await this.task(() => this.begin(records))) return;
    throw new DowncityError("SESSION_EXISTS", `Session "${this.journal.id}" exists already. Use get(), or another id.`);
  }

  /** If a dead writer left calls under way, their outcome is recorded as unknown. */
  override refresh(): Promise<void> {
    return this.task(async () => {
      if (this.writer) return;
      await this.catch_up();
      if (this.journal.state.has_started_call && !this.options.shared && (await this.own())) await this.release();
    });
  }

  /** For a command that depends on the state, which is brought up to date first. */
  decide(make: (state: SessionState) => Command | undefined): Promise<Turn | undefined> {
    return this.command(() => this.catch_up().then(() => make(this.journal.state)));
  }

  /** Stops these turns, by default all. */
  async stop(only?: string[]): Promise<void> {
    if (this.options.signal.aborted) return;
    await this.decide((state) => {
      const all = [...new Set([...(this.writer?.turns.keys() ?? []), ...state.unfinished_turns()])];
      return this.writer || all.length > 0 ? { type: "stop", turn_ids: only ?? all } : undefined;
    });
  }

  active_turn(): Promise<Turn | undefined> {
    return this.task(async () => {
      await this.catch_up();
      const is_elsewhere = this.has_work && (await this.#runs_elsewhere());
      const [turn_id] = this.journal.state.unfinished_turns();
      return turn_id !== undefined && (is_elsewhere || this.writer?.turns.size)
        ? this.journal.feed(turn_id)
        : undefined;
    });
  }

  /** A turn that may run in another process, which is followed for it. */
  follow_turn(turn_id = ""): Turn {
    const turn = this.journal.feed(turn_id);
    this.review();
    return turn;
  }

  /** With shared storage: takes over an unfinished turn if its host is gone. */
  async rescue(): Promise<void> {
    await this.task(() => this.own());
  }

  release_if_idle(): Promise<void> {
    return super.task(async () => {
      if (!this.writer?.activity.busy) await this.release();
    });
  }

  close(): Promise<void> {
    return super.task(async () => {
      const { journal, writer } = this;
      const reason = stopped();
      this.stop_serving();
      this.inbox.give_up(reason);
      if (this.#store.hands_over) {
        if (writer && journal.state.turn) Promise.try(() => journal.commit([{ type: "handover" }])).catch(ignore);
        // With the lease gone first, nothing of the halt can reach the log.
        await this.release();
        await writer?.halt(reason);
      } else await writer?.close(reason);
      journal.abandon(reason, "stopped");
      journal.listeners.clear();
      await this.release();
    });
  }

  protected override task<T>(task: () => Promise<T>): Promise<T> {
    return super.task(async () => {
      this.options.signal.throwIfAborted();
      return task();
    });
  }

  /** With shared storage the next writer carries an unfinished turn on. Otherwise that waits for a command. */
  protected override async own(): Promise<SessionWriter | undefined> {
    const was_serving = this.is_serving;
    const writer = await super.own();
    if (!this.options.shared) await writer?.close_cut_off_calls();
    else if (!was_serving && this.has_work) writer?.execute({ type: "resume" }).then(undefined, ignore);
    return writer;
  }

  protected open_writer(): SessionWriter {
    const { host, models, shared } = this.#store;
    const writer = new SessionWriter({ host, models, journal: this.journal, commands: this.commands }, shared);
    writer.activity.on_idle = () => this.settle();
    return writer;
  }

  protected get has_work(): boolean {
    return this.journal.state.unfinished_turns().length > 0;
  }

  protected get is_waiting(): boolean {
    return !this.writer && this.journal.feeds.size + this.inbox.unanswered.size > 0;
  }

  protected async check_writer(): Promise<void> {
    await this.#runs_elsewhere();
  }

  protected settle(): void {
    const { shared, holders } = this.#store;
    const busy = this.writer?.activity.busy;
    // A session that is listened to is in use, and would have to be followed if it gave up its lease.
    const is_in_use = busy || shared || this.journal.listeners.size > 0;
    holders.set(this, !this.writer ? "released" : is_in_use ? "working" : "idle");
    if (shared && busy === false) this.release_if_idle().catch(ignore);
  }

  protected not_found(): Promise<DowncityError> {
    return this.#store.not_found(this.journal.id);
  }

  protected on_gone(error: DowncityError): void {
    this.journal.abandon(error, "error");
  }

  /** Whether another writer lives. If none does, its turn is taken over where storage is shared, and given up otherwise. */
  async #runs_elsewhere(): Promise<boolean> {
    if (this.writer) return false;
    if (!(await this.own())) return true;
    if (this.options.shared) return false;
    this.journal.abandon(interrupted(), "error");
    await this.release();
    return false;
  }
}
