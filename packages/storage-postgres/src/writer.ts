import {
  check_records,
  type LogWriter,
  type StorageKey,
  storage_errors,
  type WriterFailure,
} from "@downcity/workspace/protocol";

export interface WriterBackend {
  readonly host: string;
  failure_of(host: string): Promise<WriterFailure | undefined>;
  append(writer: PostgresWriter, records: readonly string[]): Promise<void>;
  holds(writer: PostgresWriter): Promise<boolean>;
  release(writer: PostgresWriter): Promise<void>;
}

export class PostgresWriter implements LogWriter {
  /** An append is a transaction, so none is ever torn. */
  readonly torn_bytes = 0;
  readonly key: StorageKey;
  /** The id of the log's row, which a move keeps. */
  readonly log: string;
  readonly lease: string;
  offset: number;
  lost = false;
  readonly #backend: WriterBackend;
  readonly #lost_listeners: (() => void)[] = [];
  #appended?: Promise<void>;
  #released?: Promise<void>;

  constructor(backend: WriterBackend, key: StorageKey, lease: string, row: { id: string; length: string }) {
    this.#backend = backend;
    this.key = key;
    this.lease = lease;
    this.log = row.id;
    this.offset = Number(row.length);
  }

  get holder(): string {
    return this.#backend.host;
  }

  failure_of(holder: string): Promise<WriterFailure | undefined> {
    return this.#backend.failure_of(holder);
  }

  on_lost(listener: () => void): void {
    if (this.lost && !this.#released) queueMicrotask(listener);
    else this.#lost_listeners.push(listener);
  }

  async append(records: readonly string[]): Promise<void> {
    if (this.lost || this.#released) throw storage_errors.lease_lost(this.key);
    check_records(records);
    if (records.length === 0) return;
    const appended = this.#backend.append(this, records);
    this.#appended = appended.catch(() => {});
    return appended;
  }

  /** An append is committed before it resolves, so this only waits for those under way, and checks the lease. */
  async sync(): Promise<void> {
    if (this.#released) throw storage_errors.lease_lost(this.key);
    await this.#appended;
    if (!this.lost && !(await this.#backend.holds(this))) this.lose();
    if (this.lost) throw storage_errors.lease_lost(this.key);
  }

  release(): Promise<void> {
    this.#released ??= Promise.resolve(this.#appended).then(() => this.#backend.release(this));
    return this.#released;
  }

  lose(): void {
    this.lost = true;
    if (!this.#released) for (const listener of this.#lost_listeners.splice(0)) queueMicrotask(listener);
  }
}
