import { DowncityError } from "./errors.ts";
import type { Awaitable } from "./schema.ts";

/**
 * A path inside a scope. A segment is any non-empty text; the provider makes it safe for its medium. One key names a
 * log or a folder, never both.
 */
export type StorageKey = readonly string[];

/**
 * Keeps logs of text records, and gives them no meaning.
 *
 * To write one, use the helpers beside it: `log_key`, `folder_key`, `check_records` and `read_range` check arguments,
 * `storage_errors` makes the errors that this contract names, and `LogListeners` keeps watchers.
 */
export interface WorkspaceStorageProvider {
  /**
   * True when hosts on several machines use it at once. They then pass work to a log's writer rather than fail, and
   * stream events to each other with no further member. Give its writers `holder` and `failure_of` too, so that a host
   * that was only paused does not count as one that a turn killed.
   */
  readonly shared?: boolean;
  /** The folder on this machine that holds private data, if any. Tools and commands never reach it. */
  readonly local_root?: string;
  /** Does no I/O: nothing exists until it is written. */
  scope(key: StorageKey): StorageScope;
  /** Frees connections. Whoever made the provider calls it. */
  close?(): Promise<void>;
}

export interface LogPage {
  /** Whole records only: one that is torn, or still being written, is left out. */
  records: string[];
  /** Where to read on from. Opaque, and stays valid until the log is replaced or removed. */
  offset: number;
}

export interface StorageEntry {
  name: string;
  /** When the log was last written, in milliseconds since 1970. */
  modified_at: number;
}

/** A record is one line of well-formed text: it holds no `\n` and no NUL. Any `JSON.stringify` result is one. */
export interface StorageScope {
  /** At most `limit` records from `offset` on, without reading the rest. Undefined if there is no such log. */
  read(key: StorageKey, range?: { offset?: number; limit?: number }): Promise<LogPage | undefined>;
  /** For logs that many processes add to and nobody leases. Creates the log; durable once it resolves. */
  append(key: StorageKey, records: readonly string[]): Promise<void>;
  /**
   * Swaps a log's whole content, atomically and durably. Not for a log that is leased. One provider's appends and
   * replaces of a log land in the order of the calls.
   */
  replace(key: StorageKey, records: readonly string[]): Promise<void>;
  /**
   * Makes the caller the log's only writer, creating it empty if need be. Undefined, at once, while another holder
   * lives, in this process or any other.
   */
  lease(key: StorageKey): Promise<LogWriter | undefined>;
  /**
   * Calls the listener some time after each change to the log by any process, from when the promise resolves, until
   * the returned function is called. The log need not exist. Calls may be merged or spurious. Keeps no process alive.
   */
  watch(key: StorageKey, listener: () => void): Promise<() => void>;
  /** The logs directly in a folder, in any order, under the names they were given. */
  list(folder: StorageKey): Promise<StorageEntry[]>;
  /**
   * Renames a log, which the caller may hold the lease of: the lease follows it. Fails with `STORAGE_CONFLICT` if `to`
   * exists, and with `STORAGE_NOT_FOUND` if `from` does not.
   */
  move(from: StorageKey, to: StorageKey): Promise<void>;
  /**
   * Deletes a log, which the caller may hold the lease of. A missing one is no error. A writer that goes on gets
   * `LEASE_LOST`, by its next `sync` at the latest.
   */
  remove(key: StorageKey): Promise<void>;
  /** Creates an owner-only folder under `local_root` and returns its path. Absent where there is no file system. */
  local_folder?(key: StorageKey): Promise<string>;
}

/** A process has ended without closing its storage, or is still connected but does not answer. */
export type WriterFailure = "died" | "silent";

export interface LogWriter {
  /** Names the process that holds this lease, for `failure_of`. */
  readonly holder?: string;
  /** What became of an earlier holder, or undefined if nothing is wrong with it. Left out, it is taken to have died. */
  failure_of?(holder: string): Promise<WriterFailure | undefined>;
  /** Bytes of a torn last record that were cut off when the lease was taken. */
  readonly torn_bytes: number;
  /** Where the records that this writer has appended end, as an offset for `read`. */
  readonly offset: number;
  /** Called if the lease ends other than by `release`. From then on `append` fails with `LEASE_LOST`. */
  on_lost(listener: () => void): void;
  /**
   * Adds the records after those of earlier calls. Once it has returned, or its promise has resolved, they outlive
   * this process. If it fails, none of them is kept and later appends are whole.
   */
  append(records: readonly string[]): Awaitable<void>;
  /**
   * Resolves when all that was appended outlives a power loss. Concurrent calls share the work. On shared storage it
   * fails with `LEASE_LOST` if the lease has passed to another host, even before `on_lost` has been called.
   */
  sync(): Promise<void>;
  /** Safe to repeat. */
  release(): Promise<void>;
}

/** For providers: the whole key of a scope or folder, checked. */
export function folder_key(scope: StorageKey, key: StorageKey): StorageKey {
  if (Array.isArray(key) && key.every((segment) => typeof segment === "string" && segment !== "")) {
    return [...scope, ...key];
  }
  throw new DowncityError("INVALID_KEY", `A storage key is a list of non-empty strings; got ${JSON.stringify(key)}.`);
}

/** For providers: the whole key of a log, checked. */
export function log_key(scope: StorageKey, key: StorageKey): StorageKey {
  const whole = folder_key(scope, key);
  if (key.length > 0) return whole;
  throw new DowncityError("INVALID_KEY", "A log's key needs at least one segment; got [].");
}

/** For providers: refuses records that would not come back as they went in. */
export function check_records(records: readonly string[]): void {
  if (Array.isArray(records) && records.every(is_record)) return;
  throw new DowncityError(
    "INVALID_RECORD",
    "Records are a list of strings with no line feed, NUL or lone surrogate. Encode each with JSON.stringify.",
  );
}

function is_record(record: unknown): boolean {
  return typeof record === "string" && !record.includes("\n") && !record.includes("\0") && record.isWellFormed();
}

/** For providers: the range of a `read`, checked and with its defaults. */
export function read_range({ offset = 0, limit = Infinity }: { offset?: number; limit?: number } = {}) {
  if (Number.isSafeInteger(offset) && offset >= 0 && limit >= 0 && Math.floor(limit) === limit) {
    return { offset, limit };
  }
  throw new DowncityError("INVALID_OPTION", `offset and limit must be whole numbers from 0; got ${offset}, ${limit}.`);
}

/** For providers: the failures that the contract names. */
export const storage_errors = {
  exists: (key: StorageKey) =>
    new DowncityError("STORAGE_CONFLICT", `The log ${key.join("/")} exists. Remove it, or choose another name.`),
  leased: (key: StorageKey) =>
    new DowncityError("STORAGE_CONFLICT", `The log ${key.join("/")} has a writer. Write through it, or release it.`),
  missing: (key: StorageKey) =>
    new DowncityError("STORAGE_NOT_FOUND", `There is no log ${key.join("/")}. It may have been moved or removed.`),
  lease_lost: (key: StorageKey) =>
    new DowncityError("LEASE_LOST", `The lease on ${key.join("/")} has ended. Open it again to go on writing.`),
};

/** For providers: the listeners of `watch`, by whatever names a log. */
export class LogListeners {
  readonly #listeners = new Map<string, Set<() => void>>();

  get is_empty(): boolean {
    return this.#listeners.size === 0;
  }

  /** Returns the function that removes the listener, which is then never called again. */
  add(id: string, listener: () => void): () => void {
    const calls = this.#listeners.get(id) ?? new Set();
    // Deferred, so that a listener that throws or writes does so outside the provider's own work.
    const call = () => queueMicrotask(() => calls.has(call) && listener());
    this.#listeners.set(id, calls.add(call));
    return () => {
      if (calls.delete(call) && calls.size === 0) this.#listeners.delete(id);
    };
  }

  notify(id: string): void {
    for (const call of this.#listeners.get(id) ?? []) call();
  }

  notify_all(): void {
    for (const id of this.#listeners.keys()) this.notify(id);
  }
}
