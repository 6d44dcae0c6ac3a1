import {
  type Awaitable,
  DowncityError,
  is_downcity_error,
  type LogWriter,
  message_of,
} from "@downcity/workspace/protocol";
import { running_key, session_key } from "../storage/keys.ts";
import type { RecordLog } from "../storage/record-log.ts";
import { run_all } from "../support/failure.ts";
import { Follower } from "./follower.ts";
import { Inbox, type InboxOptions, type Recipient } from "./inbox.ts";

export interface TenureOptions extends InboxOptions {
  readonly journal: InboxOptions["journal"] & {
    readonly log: Pick<RecordLog<never>, "acquire" | "release" | "writer">;
    /** False if there is no such session. */
    catch_up(): Promise<boolean>;
  };
  not_found(): Awaitable<DowncityError>;
  /** The follower's look at the log. When `polling`, it also finds out whether the writer lives. */
  look(polling: boolean): Promise<void>;
  /** The session that was being followed is gone, or cannot be read. */
  on_gone(error: DowncityError): void;
  /** The lease has ended other than by `release`. */
  on_lost(error: DowncityError): void;
}

/**
 * Where this process stands with one session's log, be it an Agent's or a Group's: as its writer, who serves the inbox,
 * or as a follower, who sends to it. The owner makes one asynchronous call at a time.
 */
export class Tenure<Command> {
  readonly inbox: Inbox<Command>;
  readonly follower: Follower;
  readonly #options: TenureOptions;
  /** Set from `serve` until `release`. */
  #unserve: (() => void) | undefined;

  constructor(options: TenureOptions) {
    this.#options = options;
    this.inbox = new Inbox(options);
    this.follower = new Follower(options.scope, session_key(options.id), (polling) => this.#follow(polling));
  }

  get serving(): boolean {
    return this.#unserve !== undefined;
  }

  async catch_up(): Promise<void> {
    if (!(await this.#options.journal.catch_up())) throw await this.#options.not_found();
    this.inbox.collect();
  }

  /** Takes the lease, unless somebody holds it, and reads nothing. That creates the log if need be. */
  async acquire(): Promise<LogWriter | undefined> {
    const { id, what, journal, logger, on_lost } = this.#options;
    const lease = await journal.log.acquire();
    if (!lease) return undefined;
    const { torn_bytes } = lease;
    if (torn_bytes > 0) {
      const message = `The last record of ${what} was torn, and its ${torn_bytes} bytes were dropped.`;
      logger.warn(message, { session_id: id, torn_bytes });
    }
    lease.on_lost(() => {
      if (journal.log.writer === lease)
        on_lost(new DowncityError("LEASE_LOST", "Another host took this session over."));
    });
    return lease;
  }

  /** Takes the lease of a session that exists, and brings the state up to date. False while another process holds it. */
  async take(): Promise<boolean> {
    const { scope, id, journal } = this.#options;
    const lease = await this.acquire();
    if (!lease) return false;
    try {
      await this.catch_up();
    } catch (error) {
      // Taking the lease of a log that is gone has made it again, empty.
      await run_all([() => lease.offset === 0 && scope.remove(session_key(id)), () => journal.log.release()]);
      throw error;
    }
    return true;
  }

  /** With shared storage: marks the session, so that another host carries on if this one dies, and takes commands. */
  async serve(writer: Recipient<Command>): Promise<void> {
    await this.#options.scope.replace(running_key(this.#options.id), []);
    this.#unserve = await this.inbox.serve(writer);
  }

  /** Leaves further commands to the next writer. */
  stop_serving(): void {
    this.#unserve?.();
  }

  /** Unless the work is `finished`, the mark stays, for some host's sweep to find. */
  release(finished: boolean): Promise<void> {
    const { scope, id, journal } = this.#options;
    const unmark = finished && this.serving;
    this.stop_serving();
    this.#unserve = undefined;
    return run_all([() => unmark && scope.remove(running_key(id)), () => journal.log.release()]);
  }

  async #follow(polling: boolean): Promise<void> {
    const { id, logger, look, on_gone } = this.#options;
    try {
      await look(polling);
    } catch (error) {
      logger.debug(`A session could not be followed: ${message_of(error)}`, { session_id: id });
      // Storage that is out of reach may come back. A session that is gone or unreadable will not.
      if (!is_downcity_error(error) || !/^(SESSION_|FORMAT_|WORKSPACE_|STORAGE_CORRUPT)/.test(error.code)) return;
      this.inbox.give_up(error);
      on_gone(error);
    }
  }
}
