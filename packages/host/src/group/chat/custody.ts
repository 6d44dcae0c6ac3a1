import { DowncityError } from "@downcity/workspace/protocol";
import { Follower } from "../../session/follower.ts";
import { session_key } from "../../session/keys.ts";
import { FORMAT } from "../../storage/record-log.ts";
import { ignore, in_background, MAX_TIMER_MS, next_tick, Queue } from "../../support/async.ts";
import { error_info, run_all } from "../../support/failure.ts";
import type { ChatContext } from "../context.ts";
import { Table } from "../members/table.ts";
import type { GroupEvent } from "../types.ts";
import { ChatJournal } from "./journal.ts";
import { Loop } from "./loop.ts";
import { ChatState } from "./state.ts";

/** `either` creates the session unless it exists. */
export type Opening = "create" | "restore" | "either";

/** Takes and gives up a group session's lease, which stands for its members' sessions too. */
export class ChatCustody {
  readonly journal: ChatJournal;
  readonly table: Table;
  readonly loop: Loop;
  /** How often it has been closed. */
  closings = 0;
  readonly #context: ChatContext;
  /** Commands, reading the log, and taking and giving up its lease happen one at a time. */
  readonly #queue = new Queue();
  readonly #follower: Follower;
  /** The run of the loop whose end is being waited for. */
  #watched: Promise<void> | undefined;
  #rest: ReturnType<typeof setTimeout> | undefined;

  constructor(context: ChatContext) {
    this.#context = context;
    this.journal = new ChatJournal(context, (error) => this.#lose(error));
    this.table = new Table(context, this.journal);
    this.loop = new Loop(context, this.journal, this.table);
    this.#follower = new Follower(context.scope, session_key(context.id), () => this.refresh().catch(ignore));
  }

  get can_decide(): boolean {
    const { model, dispatch_strategy } = this.#context.settings;
    return Boolean(model ?? dispatch_strategy);
  }

  task<T>(task: () => Promise<T>): Promise<T> {
    return this.#queue.run(() => task().finally(() => this.#review()));
  }

  open(how: Opening): Promise<void> {
    const { journal } = this;
    const { id, signal, workspace, project } = this.#context;
    return this.task(async () => {
      signal.throwIfAborted();
      if (how === "restore") await this.catch_up();
      else if (journal.log.writer || (await journal.catch_up())) {
        if (how === "create") throw session_exists(id);
      } else {
        // Whoever else holds the lease is creating it, and is a moment from having written the header.
        const lease = await this.#acquire();
        if (lease?.offset !== 0) {
          await this.#release();
          if (how === "create") throw session_exists(id);
          if (!(await journal.catch_up())) throw group_session_locked(id);
        } else {
          journal.log.rewind();
          journal.state = new ChatState();
          const about = { id, created_at: Date.now(), workspace_id: workspace.id, place: project.place };
          await run_all([
            () => journal.commit({ type: "group_session", format: FORMAT, ...about }),
            () => this.#release(),
          ]);
        }
      }
      await check_place(journal.state, this.#context);
    });
  }

  refresh(): Promise<void> {
    return this.task(() => this.catch_up());
  }

  /** Within a task: brings the state up to date. */
  async catch_up(): Promise<void> {
    if (!this.journal.log.writer && !(await this.journal.catch_up())) throw session_not_found(this.#context.id);
  }

  /** Takes up what is pending, unless another process is at it. `running` is the loop here, if there is one. */
  resume(): Promise<{ running: Promise<void> | undefined; pending: boolean }> {
    const { journal, loop } = this;
    const pending = () => journal.state.pending.length > 0;
    return this.task(async () => {
      await this.catch_up();
      // The tick lets whoever opened the session subscribe first.
      if (pending() && this.can_decide && !this.#context.signal.aborted && (await this.own())) loop.start(next_tick);
      return { running: loop.running, pending: pending() };
    });
  }

  listen(listener: (event: GroupEvent) => void): () => void {
    this.journal.listeners.add(listener);
    this.#review();
    return () => {
      this.journal.listeners.delete(listener);
      this.#review();
    };
  }

  /** Within a task: makes this process the writer, with the state up to date. False while another is. */
  async own(): Promise<boolean> {
    const { journal } = this;
    const { id, scope, signal, project } = this.#context;
    signal.throwIfAborted();
    if (journal.log.writer) return true;
    const lease = await this.#acquire();
    if (!lease) return false;
    try {
      if (!(await journal.catch_up())) throw session_not_found(id);
      await check_place(journal.state, this.#context);
      if (journal.state.place?.path !== project.place.path)
        await journal.commit({ type: "moved", place: project.place });
    } catch (error) {
      // Taking the lease of a log that is gone has made it again, empty.
      await run_all([() => lease.offset === 0 && scope.remove(session_key(id)), () => this.#release()]);
      throw error;
    }
    return true;
  }

  close(): Promise<void> {
    this.closings++;
    return this.task(() =>
      run_all([
        () => this.#release(),
        () => this.table.close(),
        () => this.journal.listeners.clear(),
        () => this.#context.log.flush(),
      ]),
    );
  }

  /** After any change: follows another writer for the listeners' sake, and gives up a lease that has no work. */
  #review(): void {
    const { journal, loop } = this;
    const { settings, signal } = this.#context;
    const following = !journal.log.writer && journal.listeners.size > 0 && !signal.aborted;
    this.#follower.want(following ? "listening" : "nothing");
    clearTimeout(this.#rest);
    if (loop.running) {
      if (loop.running !== this.#watched)
        loop.running.then(
          () => this.#review(),
          (error) => this.#lose(error),
        );
      this.#watched = loop.running;
    } else if (journal.log.writer) {
      const rest = () => void this.task(async () => loop.running || (await this.#release())).catch(ignore);
      const ms = settings.storage.shared ? 0 : Math.min(settings.idle_lock_ms, MAX_TIMER_MS);
      if (ms === 0) rest();
      else this.#rest = in_background(setTimeout(rest, ms));
    }
  }

  async #acquire() {
    const { log } = this.journal;
    const lease = await log.acquire();
    if (lease?.torn_bytes) {
      const message = `The last record of group session "${this.#context.id}" was torn, and its ${lease.torn_bytes} bytes were dropped.`;
      this.#context.log.write("warn", message);
    }
    lease?.on_lost(() => {
      if (log.writer === lease) this.#lose(new DowncityError("LEASE_LOST", "Another host took this session over."));
    });
    return lease;
  }

  /** The state may be ahead of the log, and another host may be writing it: end the work, and read it all again. */
  #lose(cause: unknown): void {
    const { journal } = this;
    const lease = journal.log.writer;
    void this.loop.halt();
    const start_over = async () => {
      if (!lease || journal.log.writer !== lease) return;
      await this.#release().catch(ignore);
      journal.log.rewind();
      journal.emit({ type: "error", error: error_info(cause) });
    };
    void this.task(start_over);
  }

  #release(): Promise<void> {
    return run_all([() => this.loop.halt(), () => this.table.release(), () => this.journal.log.release()]);
  }
}

/** A session never runs in a Workspace other than its own, nor in a second project that reuses the id. */
export async function check_place({ header, place }: ChatState, { id, workspace, project }: ChatContext) {
  if (place && header?.workspace_id === workspace.id && (await project.owns(place))) return;
  const own = `Workspace "${header?.workspace_id}" at ${place?.path}`;
  const message = `Group session "${id}" belongs to ${own}, not to "${workspace.id}" at ${project.place.path}.`;
  throw new DowncityError("WORKSPACE_MISMATCH", `${message} Open it with that one, or create another session.`);
}

export function group_session_locked(id: string): DowncityError {
  const remedy = "It can be read meanwhile. Close it there, or wait for that process to finish.";
  return new DowncityError("SESSION_LOCKED", `Another process is writing group session "${id}". ${remedy}`);
}

const session_exists = (id: string) =>
  new DowncityError("SESSION_EXISTS", `Group session "${id}" exists already. Use get(), or another id.`);

const session_not_found = (id: string) =>
  new DowncityError("SESSION_NOT_FOUND", `This Group has no session "${id}". List them to see the ids.`);
