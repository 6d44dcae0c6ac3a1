import { FORMAT, LogController, log_locked } from "@downcity/records";
import { error_info, ignore, in_background, next_tick, run_all } from "@downcity/support";
import { type DowncityError, MAX_TIMER_MS, message_of } from "@downcity/workspace/protocol";
import type { ChatContext } from "../context.ts";
import { Members } from "../members/members.ts";
import { RemoteMemberEvents } from "../members/remote-events.ts";
import { can_decide, check_can_decide } from "../options.ts";
import type { GroupEvent, GroupMessage } from "../types.ts";
import {
  check_place,
  has_archived,
  session_archived,
  session_closed,
  session_exists,
  session_not_found,
} from "./errors.ts";
import { ChatJournal } from "./journal.ts";
import { Loop } from "./loop.ts";
import type { ChatRecord } from "./records.ts";
import { type ChatCommand, ChatWriter } from "./writer.ts";

/** How often an idle chat checks whether its members' commands and children have ended. */
const BUSY_POLL_MS = 200;

/** How a chat is opened. `{ user }` creates it, for that user if any. `either` creates it unless it exists. */
export type Opening = { user: string | undefined } | "restore" | "either";

/** A group session's log, and when its loop runs. Only the log's writer runs the members' sessions. */
export class ChatController extends LogController<ChatRecord, GroupEvent, ChatCommand, void, ChatWriter> {
  readonly journal: ChatJournal;
  readonly members: Members;
  readonly #context: ChatContext;
  readonly #loop: Loop;
  readonly #remote_events: RemoteMemberEvents;
  /** What callers of `idle` wait on. */
  #idle: PromiseWithResolvers<void> | undefined;
  /** The run of the loop whose end is being waited for. */
  #watched: Promise<void> | undefined;
  /** How many plugins' commands this process is running. */
  #plugin_commands = 0;
  #release_timer: ReturnType<typeof setTimeout> | undefined;

  constructor(context: ChatContext) {
    const journal = new ChatJournal(context);
    super(journal, { shared: context.settings.storage.shared === true, signal: context.signal });
    this.journal = journal;
    this.members = new Members(context, journal, (message) => this.#post(message));
    this.#context = context;
    this.#loop = new Loop(context, journal, this.members);
    this.#remote_events = new RemoteMemberEvents(journal, this.members);
  }

  open(how: Opening): Promise<void> {
    const { journal } = this;
    const { id, workspace, project, signal } = this.#context;
    return this.task(async () => {
      signal.throwIfAborted();
      if (how === "restore") await this.catch_up();
      else {
        const about = { id, created_at: Date.now(), workspace_id: workspace.id, place: project.place };
        const header = { type: "group_session", format: FORMAT, ...about, ...(how !== "either" && how) } as const;
        const created = !this.writer && !(await journal.catch_up()) && (await this.begin([header]));
        if (created) await this.release();
        else if (how !== "either") throw session_exists(id);
        if (!journal.state.header && !(await journal.catch_up())) throw log_locked(journal.address.what);
      }
      await check_place(journal.state, this.#context);
    });
  }

  /** Takes up what is pending, unless another process is at it. */
  resume(): Promise<void> {
    return this.task(() => this.#resume());
  }

  /** With shared storage: takes over from a host that is gone, whether or not it left anything pending. */
  rescue(): Promise<void> {
    return this.task(async () => {
      if (await this.own()) await this.#resume();
    });
  }

  stop(): Promise<void> {
    return this.command(async () => {
      if (this.options.signal.aborted) return undefined;
      await this.catch_up();
      const has_work = this.#is_unsettled || this.#plugin_commands > 0 || (await this.members.have_work());
      return has_work ? { type: "stop", seen: this.journal.state.messages.length } : undefined;
    });
  }

  /** Runs a plugin's command here, after the writer has opened the member's session. The lease is kept meanwhile. */
  async for_command<Result>(agent_id: string, run: () => Promise<Result>): Promise<Result> {
    this.#plugin_commands++;
    try {
      await this.command(() => ({ type: "command", agent_id }));
      return await run();
    } finally {
      this.#plugin_commands--;
      this.review();
    }
  }

  async idle(): Promise<void> {
    const waiting = await this.task(async () => {
      if (this.options.signal.aborted) return undefined;
      await this.#resume();
      if (this.#is_unsettled) check_can_decide(this.#context.settings);
      this.#idle ??= Promise.withResolvers();
      // It may be rejected before this task has ended.
      this.#idle.promise.catch(ignore);
      return this.#idle;
    });
    await waiting?.promise;
  }

  close(): Promise<void> {
    return this.task(() =>
      run_all([
        () => this.release(),
        () => this.members.close(),
        () => this.inbox.give_up(this.options.signal.reason ?? session_closed(this.#context.id)),
        () => this.#end_waiting()?.resolve(),
        () => this.journal.listeners.clear(),
        () => this.#context.log.flush(),
      ]),
    );
  }

  protected async open_writer(): Promise<ChatWriter> {
    const { journal, members } = this;
    const { place } = this.#context.project;
    await check_place(journal.state, this.#context);
    if (journal.state.place?.path !== place.path) await journal.commit([{ type: "moved", place }]);
    await members.withdraw_absent(journal.state.round);
    return new ChatWriter(this.#context, { journal, members, loop: this.#loop }, () => this.review());
  }

  protected get has_work(): boolean {
    return this.journal.state.pending.length > 0;
  }

  protected get is_waiting(): boolean {
    return (this.#idle !== undefined || this.inbox.unanswered.size > 0) && this.#is_unsettled && !this.#is_working;
  }

  protected check_writer(): Promise<void> {
    return this.#resume();
  }

  /** Once there is no work, the lease is given up and callers of `idle` go on. */
  protected settle(): void {
    const { journal, writer } = this;
    const { running } = this.#loop;
    const { shared, signal } = this.options;
    if (!writer && journal.listeners.size > 0 && !signal.aborted && !this.diverged) this.#remote_events.follow();
    else this.#remote_events.stop();
    if (journal.listeners.size === 0) journal.member_events.forget();

    clearTimeout(this.#release_timer);
    const review = () => this.review();
    if (running) {
      if (running !== this.#watched) running.then(review, (error) => this.writer && this.lose(error));
      this.#watched = running;
    } else if (writer?.activity.busy) void writer.activity.idle().then(review);
    else {
      const is_needed = () => this.#is_working || this.#plugin_commands > 0 || this.members.have_children_running;
      const release = () => void this.task(async () => is_needed() || (await this.release())).catch(ignore);
      const idle_ms = shared ? 0 : Math.min(this.#context.settings.idle_lock_ms, MAX_TIMER_MS);
      const ms = is_needed() ? Math.max(idle_ms, BUSY_POLL_MS) : idle_ms;
      if (writer && ms === 0) release();
      else if (writer) this.#release_timer = in_background(setTimeout(release, ms));
      // In the queue, so that the commands which were given meanwhile count.
      if (this.#idle)
        void this.commands.run(() => this.#is_unsettled || this.#is_working || this.#end_waiting()?.resolve());
    }
  }

  protected async not_found(): Promise<DowncityError> {
    const { id } = this.#context;
    return (await has_archived(this.#context, id)) ? session_archived(id) : session_not_found(id);
  }

  protected on_gone(error: DowncityError): void {
    this.#end_waiting()?.reject(error);
  }

  protected override on_lost(cause: unknown): void {
    const { id, logger } = this.journal.address;
    // On shared storage another host carries the chat on, so callers of `idle` keep waiting.
    if (this.options.shared) return void logger.warn(message_of(cause), { session_id: id });
    this.journal.announce({ type: "error", error: error_info(cause) });
    this.#end_waiting()?.reject(cause);
  }

  /** Whether anything is pending, or may be. */
  get #is_unsettled(): boolean {
    return this.diverged || this.has_work || this.inbox.unanswered.size > 0;
  }

  get #is_working(): boolean {
    return this.#loop.running !== undefined || this.writer?.activity.busy === true;
  }

  /** Stores the prompt of a plugin's command. A `close` that holds the queue may be waiting for that very command. */
  async #post(message: GroupMessage): Promise<void> {
    const command = { type: "prompt", message: await this.journal.blobs.store(message) } as const;
    await (this.writer?.is_open ? this.writer.execute(command) : this.command(() => command));
  }

  async #resume(): Promise<void> {
    const is_able = can_decide(this.#context.settings);
    await this.catch_up();
    if (!this.#is_unsettled || this.options.signal.aborted || !(is_able || this.inbox.unanswered.size > 0)) return;
    const writer = await this.own();
    // In line with the commands, so that a stop under way ends first. The tick lets whoever opened the session subscribe.
    if (is_able) await writer?.commands.run(() => this.#loop.start(next_tick));
  }

  #end_waiting(): PromiseWithResolvers<void> | undefined {
    const idle = this.#idle;
    this.#idle = undefined;
    return idle;
  }
}
