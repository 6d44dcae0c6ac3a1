import { as_downcity_error, ignore, Queue, run_all, sleep } from "@downcity/support";
import {
  type Awaitable,
  DowncityError,
  is_downcity_error,
  type LogWriter,
  message_of,
} from "@downcity/workspace/protocol";
import { running_key, session_key } from "../keys.ts";
import { Follower } from "./follower.ts";
import { Inbox, type Recipient } from "./inbox.ts";
import type { Journal, LogState } from "./journal.ts";

/** How often, and how far apart, a lease is asked for that another process is about to give up. */
export const LOCK_TRIES = 80;
export const LOCK_POLL_MS = 25;

/** What carries out commands while this process holds a log's lease. */
export interface Writer<Command, Result> extends Recipient<Command, Result> {
  /** Resolves when the commands given so far have taken effect, if they do not at once. */
  readonly pending?: Promise<void> | undefined;
  /** The lease is lost: end all work, and write nothing. */
  halt(reason: DowncityError): Promise<void>;
  /** The last thing before the lease is given up. */
  finish?(): Promise<void>;
}

export interface ControllerOptions {
  /** Other hosts use the same storage. Commands then go to whichever holds the lease. */
  readonly shared: boolean;
  /** Aborts when the log's owner closes. */
  readonly signal: AbortSignal;
}

/**
 * A log with one writer. It gets each command to that writer: this process if it can take the lease, and else, on shared
 * storage, the host that holds it, through the log's inbox. While another process writes, it follows the log.
 */
export abstract class LogController<Entry, Event, Command, Result, OwnWriter extends Writer<Command, Result>> {
  abstract readonly journal: Journal<LogState<Entry>, Entry, Event>;
  /** Commands, reading the log, and taking and giving up its lease happen one at a time, in the order asked. */
  protected readonly commands: Queue;
  protected readonly inbox: Inbox<Command>;
  protected readonly options: ControllerOptions;
  /** Set while this process holds the lease. */
  protected writer: OwnWriter | undefined;
  /** The log could not be followed any further, as when another process removed it. */
  is_gone = false;
  /** The state may hold records that the log does not. */
  protected diverged = false;
  readonly #journal: Journal<LogState<Entry>, Entry, Event>;
  readonly #follower: Follower;
  /** Set from when this process serves the inbox until it gives up the lease. */
  #stop_serving: (() => void) | undefined;

  constructor(journal: Journal<LogState<Entry>, Entry, Event>, options: ControllerOptions, commands = new Queue()) {
    this.#journal = journal;
    this.options = options;
    this.commands = commands;
    this.inbox = new Inbox(journal);
    this.#follower = new Follower(journal.address.scope, session_key(journal.id), (polling) => this.#follow(polling));
    journal.on_diverged = (error) => this.lose(error);
  }

  /** Called with the lease held and the state up to date. A throw gives the lease up again. */
  protected abstract open_writer(): Awaitable<OwnWriter>;
  /** Whether the log holds work that some host has to carry on. */
  protected abstract get has_work(): boolean;
  /** Whether somebody here waits for work that this process is not doing. */
  protected abstract get is_waiting(): boolean;
  /** Called now and then while `is_waiting`, since a writer's death changes nothing in its log. */
  protected abstract check_writer(): Promise<void>;
  /** Called after any change. It decides when an idle lease is given up. */
  protected abstract settle(): void;
  protected abstract not_found(): Awaitable<DowncityError>;
  /** The log that was being followed is gone, or cannot be read. */
  protected abstract on_gone(error: DowncityError): void;
  /** The lease was lost, and the work here has ended. */
  protected on_lost(_cause: unknown): void {}

  /** Whether another host may have live events for this log, even though this process writes it. */
  protected get has_work_elsewhere(): boolean {
    return false;
  }

  /** Brings the state up to date. */
  refresh(): Promise<void> {
    return this.task(() => this.catch_up());
  }

  /**
   * Sends the command that `make` returns to the log's writer. If it returns none, no lease is taken. Resolves to
   * undefined if another host carried the command out.
   */
  async command(make: () => Awaitable<Command | undefined>): Promise<Result | undefined> {
    const { outcome } = await this.task(async (): Promise<{ outcome?: PromiseLike<Result | void> }> => {
      const command = await make();
      if (!command) return {};
      const writer = (await this.own()) ?? (this.options.shared ? undefined : await this.#own_when_free());
      if (!writer) return { outcome: (await this.inbox.send(command)).answered };
      const outcome = writer.execute(command);
      await writer.pending;
      return { outcome };
    });
    return (await outcome) ?? undefined;
  }

  /** Returns the function that unsubscribes. Closing unsubscribes too. */
  listen(listener: (event: Event) => void): () => void {
    this.#journal.listeners.add(listener);
    this.review();
    return () => {
      this.#journal.listeners.delete(listener);
      this.review();
    };
  }

  /** Decides anew whether to keep the lease, or to follow the log, after a change in who cares about it. */
  review(): void {
    const is_open = !this.options.signal.aborted;
    const { listeners, live } = this.#journal;
    const is_listening = !this.writer && listeners.size > 0;
    this.#follower.want(is_open && this.is_waiting ? "waiting" : is_open && is_listening ? "listening" : "nothing");
    // A subscription stays on the list of listeners through this process's own turns, which saves two writes for each.
    const stays = listeners.size > 0 && live?.receiver.is_listening;
    void live?.receiver.listen(is_open && (is_listening || this.is_waiting || stays || this.has_work_elsewhere));
    this.settle();
  }

  protected get is_serving(): boolean {
    return this.#stop_serving !== undefined;
  }

  /** A host that was paused may have lost the lease without knowing it yet, and must not answer from its old state. */
  protected async confirm_lease(): Promise<void> {
    if (this.options.shared) await this.#journal.log.sync();
  }

  protected task<T>(task: () => Promise<T>): Promise<T> {
    return this.commands.run(() => task().finally(() => this.review()));
  }

  // The methods below are for use inside a task.

  protected async catch_up(): Promise<void> {
    if (this.writer) return this.confirm_lease();
    await this.#read();
    this.diverged = false;
  }

  /** Starts the log, as its writer. False if it exists, or if another process is about to start it. */
  protected async begin(records: readonly Entry[]): Promise<boolean> {
    const lease = this.writer ? undefined : await this.#acquire();
    if (lease?.offset !== 0) {
      if (lease) await this.#journal.log.release();
      return false;
    }
    this.diverged = this.is_gone = false;
    await this.#become_writer(() => this.#journal.begin(records));
    return true;
  }

  /** Makes this process the writer, with the state up to date. Undefined while another is. */
  protected async own(): Promise<OwnWriter | undefined> {
    const { scope, id } = this.#journal.address;
    this.options.signal.throwIfAborted();
    if (!this.writer) {
      // Before the lease is taken, since it can be lost again while the log is read.
      if (this.diverged) await this.catch_up();
      const lease = await this.#acquire();
      if (!lease) return undefined;
      await this.#become_writer(() =>
        this.#read().catch(async (error) => {
          // Taking the lease of a log that is gone has made it again, empty.
          if (lease.offset === 0) await scope.remove(session_key(id));
          throw error;
        }),
      );
    }
    if (this.writer && this.options.shared && !this.is_serving) {
      // While this mark exists, other hosts check that this one lives, and take over if it does not.
      await scope.replace(running_key(id), []);
      this.#stop_serving = await this.inbox.serve(this.writer);
    }
    return this.writer;
  }

  /** Leaves further commands to the next writer. */
  protected stop_serving(): void {
    this.#stop_serving?.();
  }

  /** Gives up the lease. If work is left, the `running` mark stays, so that another host takes it over. */
  protected release(): Promise<void> {
    const { address, log, live } = this.#journal;
    const was_serving = this.is_serving;
    this.stop_serving();
    this.#stop_serving = undefined;
    return run_all([
      () => this.writer?.finish?.(),
      () => (this.writer = undefined),
      () => live?.sender.end_step(),
      () => was_serving && !this.diverged && !this.has_work && address.scope.remove(running_key(address.id)),
      () => log.release(),
    ]);
  }

  /** The state may be ahead of the log, and another host may be writing it: end the work, and read it all again. */
  protected lose(cause: unknown): void {
    const { log } = this.#journal;
    const lease = log.writer;
    const halt = () => this.writer?.halt(as_downcity_error(cause));
    this.diverged = true;
    this.stop_serving();
    void halt();
    void this.commands.run(async () => {
      if (log.writer !== lease) return;
      // A lease can be lost before its writer has been made.
      await halt();
      await this.release().catch(ignore);
      log.rewind();
      this.on_lost(cause);
      this.review();
    });
  }

  /**
   * Waits for an idle process to give up the lease, which it does shortly. Throws at once if that process is at work.
   */
  async #own_when_free(): Promise<OwnWriter> {
    for (let tries = 0; tries < LOCK_TRIES; tries++) {
      await this.catch_up();
      if (this.has_work) break;
      await sleep(LOCK_POLL_MS);
      const writer = await this.own();
      if (writer) return writer;
    }
    throw log_locked(this.#journal.address.what);
  }

  async #read(): Promise<void> {
    if (!(await this.#journal.catch_up())) throw await this.not_found();
    this.is_gone = false;
    this.inbox.collect();
  }

  /** Takes the lease, unless somebody holds it. That creates the log if need be. */
  async #acquire(): Promise<LogWriter | undefined> {
    const { log, address } = this.#journal;
    const lease = await log.acquire();
    const torn_bytes = lease?.torn_bytes ?? 0;
    if (torn_bytes > 0) {
      const message = `The last record of ${address.what} was torn, and its ${torn_bytes} bytes were dropped.`;
      address.logger.warn(message, { session_id: address.id, torn_bytes });
    }
    lease?.on_lost(() => {
      if (log.writer === lease) this.lose(new DowncityError("LEASE_LOST", "Another host took this session over."));
    });
    return lease;
  }

  async #become_writer(prepare: () => Promise<void>): Promise<void> {
    try {
      await prepare();
      this.writer = await this.open_writer();
    } catch (error) {
      await this.release();
      this.#journal.log.rewind();
      throw error;
    }
  }

  async #follow(polling: boolean): Promise<void> {
    const { id, logger } = this.#journal.address;
    try {
      await this.task(async () => {
        await this.catch_up();
        if (polling) await this.check_writer();
      });
    } catch (error) {
      logger.debug(`A session could not be followed: ${message_of(error)}`, { session_id: id });
      // Storage that is out of reach may come back. A session that is gone or unreadable will not.
      if (!is_downcity_error(error) || !/^(SESSION_|FORMAT_|WORKSPACE_|STORAGE_CORRUPT)/.test(error.code)) return;
      this.is_gone = true;
      this.inbox.give_up(error);
      this.on_gone(error);
      this.review();
    }
  }
}

export function log_locked(what: string): DowncityError {
  const remedy = "It can be read meanwhile. Wait until its work there has ended, or stop that.";
  return new DowncityError("SESSION_LOCKED", `Another process is writing ${what}. ${remedy}`);
}

/** Keeps one controller for each log, by weak reference, so that those nobody uses can be collected. */
export class OpenLogs<Controller extends { close(): Promise<void> }> {
  readonly #open = new Map<string, WeakRef<Controller>>();
  readonly #forget = new FinalizationRegistry<string>((id) => this.get(id) ?? this.delete(id));

  get(id: string): Controller | undefined {
    return this.#open.get(id)?.deref();
  }

  add(id: string, controller: Controller): Controller {
    this.#open.set(id, new WeakRef(controller));
    this.#forget.register(controller, id);
    return controller;
  }

  delete(id: string): void {
    this.#open.delete(id);
  }

  all(): Controller[] {
    return [...this.#open.values()].flatMap((open) => open.deref() ?? []);
  }
}
