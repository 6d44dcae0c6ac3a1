import { LocalStorage } from "@downcity/workspace";
import {
  folder_key,
  LogListeners,
  log_key,
  read_range,
  type StorageKey,
  type StorageScope,
  type WorkspaceStorageProvider,
} from "@downcity/workspace/protocol";
import { hash_of } from "./address.ts";
import { Database } from "./database.ts";
import { Heartbeat } from "./heartbeat.ts";
import { Leases } from "./leases.ts";
import { Logs } from "./logs.ts";
import { type PostgresStorageOptions, settings_of } from "./options.ts";

/**
 * Keeps logs in PostgreSQL, for many hosts at once. It connects, and creates its tables, on first use. Any number of
 * hosts may start at once, and a role that owns an existing schema needs no other right.
 *
 * A log has one writer, which holds its lease. The database checks the lease in the same statement as each append. An
 * append is committed before it resolves, even on a server whose `synchronous_commit` is off.
 *
 * - If a host's connections drop for less than `lease_ms`, it keeps its leases, and its operations wait.
 * - If a host is killed, its leases are free after at most 1.2 × `lease_ms`. `close()` frees them at once.
 * - If a host is paused or cut off for longer, another may take its leases. It then gets `LEASE_LOST` for those,
 *   whether it reads or writes, and keeps the ones that nobody took.
 * - If the database restarts, operations wait and watchers fire again. Each host has `lease_ms` to come back and keep
 *   its leases.
 * - If a connection breaks before the answer, the operation is sent again and takes effect once.
 * - If the database is away for `outage_ms`, operations fail with `STORAGE_UNAVAILABLE` and writers lose their leases.
 *   A write that failed this way is stored whole or not at all. Read the log to learn which.
 */
export class PostgresStorage implements WorkspaceStorageProvider {
  readonly shared = true;
  readonly local_root: string;
  readonly #local: LocalStorage;
  readonly #database: Database;
  readonly #logs: Logs;
  readonly #heartbeat: Heartbeat;
  readonly #leases: Leases;
  /** By the log's hash. */
  readonly #watchers = new LogListeners();
  #closing?: Promise<void>;

  constructor(options: PostgresStorageOptions) {
    const settings = settings_of(options);
    this.#local = new LocalStorage({ root: options.local_root });
    this.local_root = this.#local.local_root;
    this.#database = new Database(settings);
    this.#logs = new Logs(this.#database);
    this.#heartbeat = new Heartbeat(this.#database, settings, {
      changed: (hash) => (hash === undefined ? this.#watchers.notify_all() : this.#watchers.notify(hash)),
      renewed: (client) => this.#leases.reconcile(client),
      unreachable: () => this.#leases.lose_all(),
    });
    this.#leases = new Leases(this.#database, this.#heartbeat);
  }

  scope(scope_key: StorageKey): Required<StorageScope> {
    const scope = folder_key([], scope_key);
    const logs = this.#logs;
    return {
      read: async (key, range) => logs.read(log_key(scope, key), read_range(range)),
      append: async (key, records) => logs.write(log_key(scope, key), records, "append"),
      replace: async (key, records) => logs.write(log_key(scope, key), records, "replace"),
      lease: async (key) => {
        const log = log_key(scope, key);
        await this.#heartbeat.ready();
        return this.#leases.take(log);
      },
      watch: async (key, listener) => {
        const hash = hash_of(log_key(scope, key));
        await this.#heartbeat.ready();
        return this.#watchers.add(hash, listener);
      },
      list: async (folder) => logs.list(folder_key(scope, folder)),
      move: async (from, to) => logs.move(log_key(scope, from), log_key(scope, to)),
      remove: async (key) => logs.remove(log_key(scope, key)),
      local_folder: (key) => this.#local.scope(scope).local_folder(key),
    };
  }

  /** Finishes the writes under way, then frees every lease and connection. Safe to repeat. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    await Promise.all([this.#leases.flush(), this.#logs.flush()]);
    await this.#database.close();
    this.#leases.lose_all();
    await this.#heartbeat.close();
  }
}
