import type { Turn } from "@downcity/plugin-api";
import { type Awaitable, DowncityError, type StorageScope } from "@downcity/workspace/protocol";
import { Tenure } from "../hosts/tenure.ts";
import type { LanguageModel } from "../model/model.ts";
import { ignore, Queue } from "../support/async.ts";
import { as_downcity_error } from "../support/failure.ts";
import { interrupted, stopped } from "./endings.ts";
import type { SessionHost } from "./host.ts";
import { Journal } from "./journal.ts";
import type { LeaseHolders } from "./lease-holders.ts";
import type { SessionRecord } from "./records.ts";
import type { SessionState } from "./state.ts";
import { type Command, session_locked, Writer } from "./writer.ts";

/** What a session's custody needs of its store. */
export interface Keeper {
  readonly scope: StorageScope;
  readonly host: SessionHost;
  /** Other hosts use the same storage. A writer then keeps its lease only while it works. */
  readonly shared: boolean;
  /** Closing leaves a turn to the next writer, rather than stopping it. */
  readonly hands_over: boolean;
  readonly holders: LeaseHolders<Custody>;
  model_for(id: string): LanguageModel;
  not_found(id: string): Promise<DowncityError>;
}

/** Gets each command to the session's one writer: this process if it can be, another host if storage is shared. */
export class Custody {
  readonly journal: Journal;
  readonly #keeper: Keeper;
  /** Reading the log, and taking and giving up its lease, happen one at a time. */
  readonly #queue = new Queue();
  readonly #tenure: Tenure<Command>;
  #writer: Writer | undefined;
  /** Whether the last try for the lease found it held. */
  #written_elsewhere = false;

  constructor(id: string, keeper: Keeper) {
    this.#keeper = keeper;
    this.journal = new Journal(id, keeper.scope, keeper.host);
    this.journal.on_diverged = (error) => this.#lose(error);
    this.#tenure = new Tenure({
      scope: keeper.scope,
      id,
      what: `session "${id}"`,
      logger: keeper.host.logger,
      journal: this.journal,
      acknowledge: (record) => this.journal.commit([record]),
      not_found: () => keeper.not_found(id),
      look: (polling) => this.#look(polling),
      on_gone: (error) => {
        this.journal.abandon(error, "error");
        this.review();
      },
      on_lost: (error) => this.#lose(error),
    });
  }

  create(records: readonly SessionRecord[]): Promise<void> {
    const { journal } = this;
    return this.#task(async () => {
      const lease = this.#writer ? undefined : await this.#tenure.acquire();
      if (lease?.offset !== 0) {
        if (lease) await journal.log.release();
        throw new DowncityError("SESSION_EXISTS", `Session "${journal.id}" exists already. Use get(), or another id.`);
      }
      this.#become_writer();
      await journal.begin(records);
    });
  }

  /** Brings the state up to date. If a dead writer left calls under way, their outcome is recorded as unknown. */
  refresh(): Promise<void> {
    return this.#task(async () => {
      if (this.#writer) return;
      await this.#tenure.catch_up();
      const cut_off = [...this.journal.state.calls.values()].some((call) => call.started);
      if (cut_off && !this.#keeper.shared && (await this.#own())) await this.#release();
    });
  }

  /**
   * Commands keep the order of these calls. If `make` has nothing to ask, no lock is taken. A command that another host
   * carried out gives no turn.
   */
  async command(make: () => Awaitable<Command | undefined>): Promise<Turn | undefined> {
    const { outcome } = await this.#task(async (): Promise<{ outcome?: PromiseLike<Turn | undefined | void> }> => {
      const command = await make();
      if (!command) return {};
      const writer = await this.#own();
      if (writer) return { outcome: writer.execute(command) };
      if (!this.#keeper.shared) throw session_locked(this.journal.id);
      return { outcome: (await this.#tenure.inbox.send(command)).answered };
    });
    return (await outcome) ?? undefined;
  }

  /** For a command that depends on the state, which is brought up to date first. */
  decide(make: (state: SessionState) => Command | undefined): Promise<Turn | undefined> {
    return this.command(async () => {
      if (!this.#writer) await this.#tenure.catch_up();
      return make(this.journal.state);
    });
  }

  /** Stops these turns, by default all. */
  async stop(only?: string[]): Promise<void> {
    if (this.#keeper.host.signal.aborted) return;
    await this.decide((state) => {
      const all = [...new Set([...this.#live_turns(), ...state.unfinished_turns()])];
      return this.#writer || all.length > 0 ? { type: "stop", turn_ids: only ?? all } : undefined;
    });
  }

  active_turn(): Promise<Turn | undefined> {
    return this.#task(async () => {
      if (!this.#writer) await this.#tenure.catch_up();
      if (!this.#writer && this.journal.state.unfinished_turns().length > 0) await this.#probe();
      const [turn_id] = this.journal.state.unfinished_turns();
      const under_way = this.#writer ? this.#live_turns().length > 0 : this.#written_elsewhere;
      return turn_id !== undefined && under_way ? this.journal.feed(turn_id) : undefined;
    });
  }

  /** With shared storage: takes over an unfinished turn if its host is gone. */
  rescue(): Promise<void> {
    return this.#task(async () => void (await this.#own()));
  }

  release_if_idle(): Promise<void> {
    return this.#queue.run(async () => {
      if (!this.#writer?.activity.busy) await this.#release();
      this.review();
    });
  }

  close(): Promise<void> {
    return this.#queue.run(async () => {
      const reason = stopped();
      this.#tenure.stop_serving();
      this.#tenure.inbox.give_up(reason);
      const writer = this.#writer;
      const { hands_over } = this.#keeper;
      if (hands_over && writer && this.journal.state.turn) {
        Promise.try(() => this.journal.commit([{ type: "handover" }])).catch(ignore);
      }
      // With the lease gone first, nothing of the halt can reach the log.
      if (hands_over) await this.#release();
      await writer?.runner.halt(hands_over ? "lost" : "closing", reason);
      if (!hands_over) await writer?.activity.idle();
      this.journal.abandon(reason, "stopped");
      this.journal.listeners.clear();
      this.#tenure.follower.want("nothing");
      await this.#release();
    });
  }

  /** Decides anew whether to keep the lease, or to follow the log, after a change in who cares about the session. */
  review(): void {
    const { feeds, listeners } = this.journal;
    this.#rest_if_idle();
    if (this.#writer || this.#keeper.host.signal.aborted) this.#tenure.follower.want("nothing");
    else if (feeds.size + this.#tenure.inbox.unanswered.size > 0) this.#tenure.follower.want("waiting");
    else this.#tenure.follower.want(listeners.size > 0 ? "listening" : "nothing");
  }

  /** The turns that this process is running, or is about to. */
  #live_turns(): string[] {
    return [...(this.#writer?.runner.turns.keys() ?? [])];
  }

  #task<T>(task: () => Promise<T>): Promise<T> {
    return this.#queue.run(async () => {
      this.#keeper.host.signal.throwIfAborted();
      try {
        return await task();
      } finally {
        this.review();
      }
    });
  }

  #rest_if_idle(): void {
    const { shared, holders } = this.#keeper;
    if (!this.#writer) return;
    const { busy } = this.#writer.activity;
    // A session that is listened to is in use, and would have to be followed if it gave up its lease.
    if (!shared) holders.set(this, busy || this.journal.listeners.size > 0 ? "working" : "idle");
    else if (!busy) this.release_if_idle().catch(ignore);
  }

  /** Undefined while another process is the writer. */
  async #own(): Promise<Writer | undefined> {
    const { journal } = this;
    if (!this.#writer) {
      this.#written_elsewhere = !(await this.#tenure.take());
      if (this.#written_elsewhere) return undefined;
      this.#become_writer();
    }
    const writer = this.#writer as Writer;
    // With shared storage the turn is carried on, which records those outcomes.
    if (!this.#keeper.shared) await writer.recover();
    if (this.#keeper.shared && !this.#tenure.serving) {
      await this.#tenure.serve(writer);
      if (journal.state.unfinished_turns().length > 0) writer.execute({ type: "resume" }).then(undefined, ignore);
    }
    return writer;
  }

  #become_writer(): void {
    const { journal } = this;
    const { host, shared } = this.#keeper;
    const model = () => this.#keeper.model_for(journal.id);
    const writer = new Writer({ host, journal, model, incoming: () => this.#queue.pending, shared });
    writer.activity.on_idle = () => this.#rest_if_idle();
    this.#writer = writer;
    this.#keeper.holders.set(this, "working");
  }

  /** Finds out whether the writer lives. If not, its turn is taken over where storage is shared, and given up otherwise. */
  async #probe(): Promise<void> {
    if (!(await this.#own()) || this.#keeper.shared) return;
    this.journal.abandon(interrupted(), "error");
    await this.#release();
  }

  #look(polling: boolean): Promise<void> {
    return this.#task(async () => {
      if (!this.#writer) await this.#tenure.catch_up();
      if (!this.#writer && polling) await this.#probe();
    });
  }

  /** The state may be ahead of the log, and another host may be writing it: stop, and read it all again. */
  #lose(cause: unknown): void {
    const lease = this.journal.log.writer;
    const halt = () => this.#writer?.runner.halt("lost", as_downcity_error(cause));
    void halt();
    const start_over = async () => {
      if (this.journal.log.writer !== lease) return;
      // A lease can be lost before its writer has been made.
      await halt();
      await this.#release(false).catch(ignore);
      this.journal.log.rewind();
      this.review();
    };
    void this.#queue.run(start_over);
  }

  async #release(held = true): Promise<void> {
    if (!this.#writer) return;
    this.#writer = undefined;
    this.#keeper.holders.set(this, "released");
    await this.#tenure.release(held && this.journal.state.unfinished_turns().length === 0);
  }
}
