import {
  check_records,
  folder_key,
  LogListeners,
  type LogWriter,
  log_key,
  read_range,
  type StorageKey,
  type StorageScope,
  storage_errors,
  type WorkspaceStorageProvider,
} from "../protocol/storage.ts";

interface Log {
  key: StorageKey;
  records: string[];
  modified_at: number;
  holder?: LogWriter;
}

/** Keeps logs for as long as the object lives. Where there is no Node, import it from `@downcity/workspace/memory`. */
export class MemoryStorage implements WorkspaceStorageProvider {
  readonly #folders = new Map<string, Map<string, Log>>();
  readonly #watchers = new LogListeners();
  #clock = 0;

  scope(scope_key: StorageKey): StorageScope {
    const scope = folder_key([], scope_key);
    return {
      read: async (key, range) => {
        const { offset, limit } = read_range(range);
        const records = this.#find(log_key(scope, key))?.records.slice(offset, offset + limit);
        return records && { records, offset: offset + records.length };
      },
      append: async (key, records) => {
        check_records(records);
        this.#add(this.#open_unleased(log_key(scope, key)), records);
      },
      replace: async (key, records) => {
        check_records(records);
        const log = this.#open_unleased(log_key(scope, key));
        log.records = [];
        this.#add(log, records);
      },
      lease: async (key) => {
        const log = this.#open(log_key(scope, key));
        if (log.holder) return undefined;
        log.holder = this.#writer(log);
        return log.holder;
      },
      watch: async (key, listener) => this.#watchers.add(id_of(log_key(scope, key)), listener),
      list: async (folder) => {
        const logs = this.#folders.get(id_of(folder_key(scope, folder))) ?? [];
        return Array.from(logs, ([name, { modified_at }]) => ({ name, modified_at }));
      },
      move: async (from, to) => this.#move(log_key(scope, from), log_key(scope, to)),
      remove: async (key) => {
        const log = this.#find(log_key(scope, key));
        if (!log) return;
        log.holder = undefined;
        this.#unlink(log);
      },
    };
  }

  #find(key: StorageKey): Log | undefined {
    return this.#folders.get(id_of(key.slice(0, -1)))?.get(name_of(key));
  }

  #open(key: StorageKey): Log {
    return this.#find(key) ?? this.#link({ key, records: [], modified_at: this.#now() });
  }

  #open_unleased(key: StorageKey): Log {
    const log = this.#open(key);
    if (log.holder) throw storage_errors.leased(key);
    return log;
  }

  #link(log: Log): Log {
    const folder = id_of(log.key.slice(0, -1));
    this.#folders.set(folder, (this.#folders.get(folder) ?? new Map()).set(name_of(log.key), log));
    this.#watchers.notify(id_of(log.key));
    return log;
  }

  #unlink(log: Log): void {
    const folder = id_of(log.key.slice(0, -1));
    const logs = this.#folders.get(folder);
    logs?.delete(name_of(log.key));
    if (logs?.size === 0) this.#folders.delete(folder);
    this.#watchers.notify(id_of(log.key));
  }

  #move(from: StorageKey, to: StorageKey): void {
    const log = this.#find(from);
    if (!log) throw storage_errors.missing(from);
    if (this.#find(to)) throw storage_errors.exists(to);
    this.#unlink(log);
    this.#link(Object.assign(log, { key: to }));
  }

  #add(log: Log, records: readonly string[]): void {
    for (const record of records) log.records.push(record);
    log.modified_at = this.#now();
    this.#watchers.notify(id_of(log.key));
  }

  /** Strictly increasing, so that logs written in one millisecond still sort in order. */
  #now(): number {
    this.#clock = Math.max(Date.now(), this.#clock + 0.001);
    return this.#clock;
  }

  #writer(log: Log): LogWriter {
    const lost_listeners: (() => void)[] = [];
    const check_held = () => {
      if (log.holder === writer) return;
      for (const listener of lost_listeners.splice(0)) queueMicrotask(listener);
      throw storage_errors.lease_lost(log.key);
    };
    let released = false;
    const writer = {
      torn_bytes: 0,
      offset: log.records.length,
      on_lost: (listener: () => void) => void (released || lost_listeners.push(listener)),
      append: (records: readonly string[]) => {
        check_held();
        check_records(records);
        this.#add(log, records);
        writer.offset = log.records.length;
      },
      sync: async () => check_held(),
      release: async () => {
        released = true;
        lost_listeners.length = 0;
        if (log.holder === writer) log.holder = undefined;
      },
    };
    return writer;
  }
}

function id_of(key: StorageKey): string {
  return JSON.stringify(key);
}

function name_of(key: StorageKey): string {
  return key.at(-1) as string;
}
