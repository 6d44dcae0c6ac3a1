import { ContextUsage, RequestHistory } from "@downcity/model";
import type { SessionEvent, Turn } from "@downcity/plugin-api";
import type { LeaseHolders } from "@downcity/records";
import { LogController } from "@downcity/records";
import { ignore, in_background } from "@downcity/support";
import type { Awaitable, DowncityError, StorageScope } from "@downcity/workspace/protocol";
import { interrupted, stopped, suspended } from "../history/endings.ts";
import { SessionJournal } from "../history/journal.ts";
import { child_of, type SessionRecord } from "../history/records.ts";
import { lasts_for_command } from "../history/requests.ts";
import type { SessionState } from "../history/state.ts";
import { CommandQueue } from "../turn/commands.ts";
import type { Run } from "../turn/context.ts";
import { Link, type LinkStore } from "./link.ts";
import { type Command, SessionWriter } from "./writer.ts";

/** What a session needs of its store. */
export interface StoreContext extends LinkStore {
  readonly scope: StorageScope;
  /** Other hosts use the same storage. A writer then keeps its lease only while it works. */
  readonly shared: boolean;
  /** Closing leaves a turn to the next writer, rather than stopping it. */
  readonly hands_over: boolean;
  readonly holders: LeaseHolders<SessionController>;
  not_found(id: string): Promise<DowncityError>;
}

/** How long an idle session keeps its lock on local storage, so that turns in quick succession take it once. */
const IDLE_LOCK_MS = 250;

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
  readonly link: Link;
  readonly #store: StoreContext;
  readonly #caches = { history: new RequestHistory(), context_usage: new ContextUsage(), latest: {} };
  #outside = new AbortController();
  /** How many calls of `close` are under way. */
  #closing = 0;
  #idle_timer: ReturnType<typeof setTimeout> | undefined;

  constructor(id: string, store: StoreContext) {
    const journal = new SessionJournal(id, store.scope, {
      logger: store.host.logger,
      shared: store.shared,
      observe: (event) => this.link.observe(event),
      on_commit: () => void this.link.family.report().catch(ignore),
    });
    super(journal, { shared: store.shared, signal: store.host.signal }, new CommandQueue());
    this.journal = journal;
    this.#store = store;
    this.link = new Link(this, store);
  }

  /** For work outside the turn, such as a command. It aborts at the next `stop` or `close`. */
  get outside(): AbortSignal {
    return this.#outside.signal;
  }

  /** How many turns and commands are under way here, or followed from here. Those that wait for the user do not count. */
  get running(): number {
    return (this.journal.state.waits ? 0 : this.journal.feeds.size) + this.link.commands.running;
  }

  /** False if the log exists, or another process holds it. */
  create(records: readonly SessionRecord[]): Promise<boolean> {
    return this.task(() => this.begin(records));
  }

  /** If a dead writer left calls under way, their outcome is recorded as unknown. */
  override async refresh(): Promise<void> {
    if (this.#ready_writer) return this.confirm_lease();
    return this.task(async () => {
      await this.catch_up();
      if (this.writer) return;
      const { state } = this.journal;
      const has_cut_off = state.cut_off_calls().length + state.requests.transient().length > 0;
      if (has_cut_off && !this.options.shared && (await this.own())) await this.release();
    });
  }

  /** For a command that hooks may give, even as the session closes. A lease that it had to take is given up again. */
  async send(command: Command): Promise<unknown> {
    const writer = this.#ready_writer;
    if (writer) return writer.execute(command);
    let had_lease = false;
    try {
      return await this.command(() => {
        had_lease = this.writer !== undefined;
        return command;
      });
    } finally {
      // A command that waits for an answer keeps the lease. Otherwise another process would think that it was cut off.
      if (!had_lease && command.type !== "ask" && !this.#runs_child) await this.release_if_idle();
    }
  }

  /** For a command that depends on the state, which is brought up to date first. */
  decide(make: (state: SessionState) => Awaitable<Command | undefined>): Promise<Turn | undefined> {
    return this.command(() => this.catch_up().then(() => make(this.journal.state)));
  }

  /** Stops these turns, by default all, and with them the commands and the children. */
  async stop(only?: string[]): Promise<void> {
    if (this.options.signal.aborted) return;
    if (!only) this.#end_outside(stopped());
    await this.decide((state) => {
      const all = [...new Set([...(this.writer?.turns.keys() ?? []), ...state.unfinished_turns()])];
      const has_more = state.requests.pending().length > 0 || state.children.values().some(({ busy }) => busy);
      return this.writer || all.length > 0 || has_more
        ? { type: "stop", turn_ids: only ?? all, all: !only }
        : undefined;
    });
  }

  /** Unlike `stop`, this also waits for a writer on another host whose work the log does not show. */
  async stop_everywhere(): Promise<void> {
    await this.decide((state) => ({ type: "stop", turn_ids: state.unfinished_turns(), all: true }));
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
    this.#closing++;
    const command_waits = this.journal.state.requests
      .pending()
      .some(({ request }) => lasts_for_command(request) || child_of(request));
    this.#end_outside(command_waits ? suspended() : stopped());
    const closed = super.task(async () => {
      const { journal, writer, link } = this;
      const reason = link.family.lineage.some(({ waits }) => waits) ? suspended() : stopped();
      this.stop_serving();
      this.inbox.give_up(reason);
      if (this.#store.hands_over) {
        if (writer && journal.state.turn) Promise.try(() => journal.commit([{ type: "handover" }])).catch(ignore);
        // With the lease gone first, nothing of the halt can reach the log.
        await this.release();
        await writer?.halt(reason);
      } else await Promise.all([writer?.close(reason), link.family.close_children()]);
      journal.abandon(reason, "stopped");
      journal.listeners.clear();
      await this.release();
      await journal.live?.receiver.listen(false);
    });
    return closed.finally(() => this.#closing--);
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

  protected async open_writer(): Promise<SessionWriter> {
    const { host, shared } = this.#store;
    const parts = { host, link: this.link, journal: this.journal, commands: this.commands, ...this.#caches };
    const writer = new SessionWriter(parts, shared);
    await writer.withdraw_lapsed();
    writer.activity.on_idle = () => this.settle();
    return writer;
  }

  protected get has_work(): boolean {
    return this.journal.state.unfinished_turns().length > 0;
  }

  protected override get has_work_elsewhere(): boolean {
    return this.writer !== undefined && this.link.family.writes_children.includes(false);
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
    const without_lease = this.#closing > 0 ? "closed" : "released";
    holders.set(this, !this.writer ? without_lease : busy || shared ? "working" : "idle");
    if (busy !== false) {
      clearTimeout(this.#idle_timer);
      this.#idle_timer = undefined;
    } else if (shared) this.release_if_idle().catch(ignore);
    else this.#idle_timer ??= in_background(setTimeout(() => this.#end_idling(), IDLE_LOCK_MS));
  }

  /** Commands and children that run here store to this log, so it is not idle until they have ended. */
  #end_idling(): void {
    this.#idle_timer = undefined;
    if (this.link.commands.running > 0 || this.#runs_child) this.settle();
    else this.release_if_idle().catch(ignore);
  }

  protected not_found(): Promise<DowncityError> {
    return this.#store.not_found(this.journal.id);
  }

  protected on_gone(error: DowncityError): void {
    this.journal.abandon(error, "error");
    this.journal.listeners.clear();
  }

  /** The writer, if a command can reach it without overtaking another. `close` holds the queue while hooks still run. */
  get #ready_writer(): SessionWriter | undefined {
    const is_first = !this.commands.pending || this.#closing > 0 || this.options.signal.aborted;
    return is_first && this.writer?.is_open ? this.writer : undefined;
  }

  get #runs_child(): boolean {
    return this.link.family.writes_children.includes(true);
  }

  #end_outside(reason: DowncityError): void {
    this.#outside.abort(reason);
    this.#outside = new AbortController();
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
