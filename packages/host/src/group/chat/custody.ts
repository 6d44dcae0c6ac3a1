import { message_of } from "@downcity/workspace/protocol";
import { logger_for } from "../../agent/log.ts";
import { Tenure } from "../../hosts/tenure.ts";
import { FORMAT } from "../../storage/record-log.ts";
import { ignore, in_background, MAX_TIMER_MS, next_tick, Queue } from "../../support/async.ts";
import { error_info, run_all } from "../../support/failure.ts";
import type { ChatContext } from "../context.ts";
import { Overhearer } from "../members/overhearer.ts";
import { Table } from "../members/table.ts";
import { can_decide, check_can_decide } from "../options.ts";
import type { GroupEvent } from "../types.ts";
import { check_place, group_session_locked, session_closed, session_exists, session_not_found } from "./errors.ts";
import { ChatJournal } from "./journal.ts";
import { Loop } from "./loop.ts";
import { ChatState } from "./state.ts";
import { type ChatCommand, ChatWriter } from "./writer.ts";

/** `either` creates the session unless it exists. */
export type Opening = "create" | "restore" | "either";

/**
 * Gets each command to a group session's one writer: this process if it can be, another host if storage is shared. Only
 * the writer runs the members' sessions.
 */
export class ChatCustody {
  readonly journal: ChatJournal;
  readonly table: Table;
  readonly loop: Loop;
  readonly #context: ChatContext;
  readonly #shared: boolean;
  /** Commands, reading the log, and taking and giving up its lease happen one at a time. */
  readonly #queue = new Queue();
  readonly #tenure: Tenure<ChatCommand>;
  readonly #writer: ChatWriter;
  readonly #overhearer: Overhearer;
  /** What callers of `idle` wait on. */
  #idle: PromiseWithResolvers<void> | undefined;
  /** The state may hold records that the log does not. */
  #diverged = false;
  /** The run of the loop whose end is being waited for. */
  #watched: Promise<void> | undefined;
  #rest: ReturnType<typeof setTimeout> | undefined;

  constructor(context: ChatContext) {
    const { id, scope, settings, log } = context;
    this.#context = context;
    this.#shared = settings.storage.shared === true;
    this.journal = new ChatJournal(context, (error) => this.#lose(error));
    this.table = new Table(context, this.journal);
    this.loop = new Loop(context, this.journal, this.table);
    this.#writer = new ChatWriter(context, this, () => this.#review());
    this.#overhearer = new Overhearer(context, this.journal);
    this.#tenure = new Tenure({
      scope,
      id,
      what: `group session "${id}"`,
      logger: logger_for(log.write),
      journal: this.journal,
      acknowledge: (record) => this.journal.commit(record),
      not_found: () => session_not_found(id),
      look: (polling) => (polling ? this.resume() : this.refresh()),
      on_gone: (error) => {
        this.#end_waiting()?.reject(error);
        this.#review();
      },
      on_lost: (error) => this.#lose(error),
    });
  }

  open(how: Opening): Promise<void> {
    const { journal } = this;
    return this.#task(async () => {
      this.#context.signal.throwIfAborted();
      if (how === "restore") await this.#catch_up();
      else {
        const created = !journal.log.writer && !(await journal.catch_up()) && (await this.#create());
        if (!created && how === "create") throw session_exists(this.#context.id);
        if (!journal.state.header && !(await journal.catch_up())) throw group_session_locked(this.#context.id);
      }
      await check_place(journal.state, this.#context);
    });
  }

  refresh(): Promise<void> {
    return this.#task(() => this.#catch_up());
  }

  /** Takes up what is pending, unless another process is at it. */
  resume(): Promise<void> {
    return this.#task(() => this.#resume());
  }

  /** With shared storage: takes over from a host that is gone, whether or not it left anything pending. */
  rescue(): Promise<void> {
    return this.#task(async () => {
      if (await this.#own()) await this.#resume();
    });
  }

  /** Commands keep the order of these calls. If `make` has nothing to ask, no lock is taken. */
  async command(make: () => Promise<ChatCommand | undefined> | ChatCommand): Promise<void> {
    const { outcome } = await this.#task(async (): Promise<{ outcome?: PromiseLike<void> }> => {
      const command = await make();
      if (!command) return {};
      if (await this.#own()) {
        const outcome = this.#writer.execute(command);
        await this.#writer.commands.pending;
        return { outcome };
      }
      if (!this.#shared) throw group_session_locked(this.#context.id);
      return { outcome: (await this.#tenure.inbox.send(command)).answered };
    });
    await outcome;
  }

  stop(): Promise<void> {
    return this.command(async () => {
      if (this.#context.signal.aborted) return undefined;
      await this.#catch_up();
      return this.#has_work ? { type: "stop", seen: this.journal.state.messages.length } : undefined;
    });
  }

  async idle(): Promise<void> {
    const { settings, signal } = this.#context;
    const waiting = await this.#task(async () => {
      if (signal.aborted) return undefined;
      await this.#resume();
      if (this.#has_work) check_can_decide(settings);
      this.#idle ??= Promise.withResolvers();
      // It may be rejected before this task has ended.
      this.#idle.promise.catch(ignore);
      return this.#idle;
    });
    await waiting?.promise;
  }

  listen(listener: (event: GroupEvent) => void): () => void {
    this.journal.listeners.add(listener);
    this.#review();
    return () => {
      this.journal.listeners.delete(listener);
      this.#review();
    };
  }

  close(): Promise<void> {
    return this.#task(() =>
      run_all([
        () => this.#release(),
        () => this.table.close(),
        () => this.#tenure.inbox.give_up(this.#context.signal.reason ?? session_closed(this.#context.id)),
        () => this.#end_waiting()?.resolve(),
        () => this.journal.listeners.clear(),
        () => this.#context.log.flush(),
      ]),
    );
  }

  get #has_work(): boolean {
    return this.#diverged || this.journal.state.pending.length + this.#tenure.inbox.unanswered.size > 0;
  }

  get #working(): boolean {
    return this.loop.running !== undefined || this.#writer.activity.busy;
  }

  #task<T>(task: () => Promise<T>): Promise<T> {
    return this.#queue.run(() => task().finally(() => this.#review()));
  }

  /** False if another process holds the lease, and so is a moment from having written the header, or has written it. */
  async #create(): Promise<boolean> {
    const { journal } = this;
    const { id, workspace, project } = this.#context;
    const is_new = (await this.#tenure.acquire())?.offset === 0;
    const about = { id, created_at: Date.now(), workspace_id: workspace.id, place: project.place };
    journal.log.rewind();
    journal.state = new ChatState();
    await run_all([
      () => is_new && journal.commit({ type: "group_session", format: FORMAT, ...about }),
      () => this.#release(),
    ]);
    return is_new;
  }

  async #catch_up(): Promise<void> {
    if (this.journal.log.writer) return;
    await this.#tenure.catch_up();
    this.#diverged = false;
  }

  async #resume(): Promise<void> {
    const { settings, signal } = this.#context;
    await this.#catch_up();
    if (!this.#has_work || signal.aborted) return;
    const is_wanted = can_decide(settings) || this.#tenure.inbox.unanswered.size > 0;
    if (!is_wanted || !(await this.#own())) return;
    // In line with the commands, so that a stop under way ends first. The tick lets whoever opened the session subscribe.
    if (can_decide(settings)) await this.#writer.commands.run(() => this.loop.start(next_tick));
  }

  /** Makes this process the writer, with the state up to date. False while another is. */
  async #own(): Promise<boolean> {
    const { journal } = this;
    const { signal, project } = this.#context;
    signal.throwIfAborted();
    if (journal.log.writer) return true;
    // Before the lease is taken, since it can be lost again while the log is read.
    if (this.#diverged) await this.#catch_up();
    if (!(await this.#tenure.take())) return false;
    try {
      await check_place(journal.state, this.#context);
      const { place } = project;
      if (journal.state.place?.path !== place.path) await journal.commit({ type: "moved", place });
      await this.table.withdraw_absent(journal.state.round);
      if (this.#shared) await this.#tenure.serve(this.#writer);
    } catch (error) {
      await this.#release();
      throw error;
    }
    return true;
  }

  /** After any change: follows another writer for those who care, and settles down once there is no work. */
  #review(): void {
    const { journal, loop } = this;
    const { settings, signal } = this.#context;
    const listening = !journal.log.writer && journal.listeners.size > 0 && !signal.aborted;
    const awaited = this.#idle !== undefined || this.#tenure.inbox.unanswered.size > 0;
    const waiting = awaited && this.#has_work && !this.#working && !signal.aborted;
    this.#tenure.follower.want(waiting ? "waiting" : listening ? "listening" : "nothing");
    if (listening && !this.#diverged) this.#overhearer.follow();
    else this.#overhearer.stop();
    if (journal.listeners.size === 0) journal.narrator.forget();

    clearTimeout(this.#rest);
    const review = () => this.#review();
    if (loop.running) {
      if (loop.running !== this.#watched) loop.running.then(review, (error) => this.#lose(error));
      this.#watched = loop.running;
    } else if (this.#working) void this.#writer.activity.idle().then(review);
    else {
      const rest = () => void this.#task(async () => this.#working || (await this.#release())).catch(ignore);
      const ms = this.#shared ? 0 : Math.min(settings.idle_lock_ms, MAX_TIMER_MS);
      if (journal.log.writer && ms === 0) rest();
      else if (journal.log.writer) this.#rest = in_background(setTimeout(rest, ms));
      // In the queue, so that the commands which were given meanwhile count.
      if (this.#idle) void this.#queue.run(() => this.#has_work || this.#working || this.#end_waiting()?.resolve());
    }
  }

  #end_waiting(): PromiseWithResolvers<void> | undefined {
    const idle = this.#idle;
    this.#idle = undefined;
    return idle;
  }

  /** The state may be ahead of the log, and another host may be writing it: end the work, and read it all again. */
  #lose(cause: unknown): void {
    const { journal } = this;
    const lease = journal.log.writer;
    if (!lease) return;
    this.#diverged = true;
    this.#tenure.stop_serving();
    void this.loop.halt();
    const start_over = async () => {
      if (journal.log.writer !== lease) return;
      await this.#release().catch(ignore);
      journal.log.rewind();
      // Some host carries on, so nobody's wait has failed.
      if (this.#shared) return this.#context.log.write("warn", message_of(cause), { session_id: this.#context.id });
      journal.emit({ type: "error", error: error_info(cause) });
      this.#end_waiting()?.reject(cause);
    };
    void this.#task(start_over);
  }

  #release(): Promise<void> {
    this.#tenure.stop_serving();
    return run_all([
      () => this.#writer.activity.idle(),
      () => this.loop.halt(),
      () => this.table.release(),
      () => this.#tenure.release(!this.#diverged && this.journal.state.pending.length === 0),
    ]);
  }
}
