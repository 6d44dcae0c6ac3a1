import { randomUUID } from "node:crypto";
import {
  check_records,
  is_downcity_error,
  type LogPage,
  type StorageEntry,
  type StorageKey,
  storage_errors,
} from "@downcity/workspace/protocol";
import { address_of, hash_of } from "./address.ts";
import { lines_of } from "./appends.ts";
import { type Database, refusal_state } from "./database.ts";

const OBJECT_IN_USE = "55006";
const UNIQUE_VIOLATION = "23505";
const NO_DATA_FOUND = "P0002";

/** The operations that need no lease. */
export class Logs {
  readonly #database: Database;
  /** The last write to each log, by hash: the pool would otherwise let a later one overtake it. */
  readonly #writes = new Map<string, Promise<unknown>>();

  constructor(database: Database) {
    this.#database = database;
  }

  async read(key: StorageKey, { offset, limit }: { offset: number; limit: number }): Promise<LogPage | undefined> {
    const { schema } = this.#database;
    const rows = await this.#database.query<{ record: string | null }>(
      "read",
      `select record from "${schema}".logs
       left join "${schema}".records on log = id and position >= $2 and position < $3
       where hash = $1 order by position`,
      [hash_of(key), offset, Math.min(offset + limit, Number.MAX_SAFE_INTEGER)],
    );
    if (rows.length === 0) return undefined;
    const records = rows.map((row) => row.record).filter((record) => record !== null);
    return { records, offset: offset + records.length };
  }

  async list(folder: StorageKey): Promise<StorageEntry[]> {
    const rows = await this.#database.query<{ key: string; modified_at: number }>(
      "list",
      `select key, (extract(epoch from modified_at) * 1000)::float8 as modified_at
       from "${this.#database.schema}".logs where folder = $1`,
      [hash_of(folder)],
    );
    return rows.map(({ key, modified_at }) => ({ name: JSON.parse(key).at(-1), modified_at }));
  }

  async write(key: StorageKey, records: readonly string[], how: "append" | "replace"): Promise<void> {
    check_records(records);
    const address = address_of(key);
    const [hash] = address;
    const lines = lines_of(records);
    const send = () => this.#database.call("write_log", randomUUID(), ...address, lines, how === "replace");
    // A write queued behind one that gave up on the database has waited as long, and gives up too.
    const after_failure = (error: unknown) =>
      is_downcity_error(error, "STORAGE_UNAVAILABLE") ? Promise.reject(error) : send();
    const write = this.#writes.get(hash)?.then(send, after_failure) ?? send();
    this.#writes.set(hash, write);
    try {
      await write;
    } catch (error) {
      throw refusal_state(error) === OBJECT_IN_USE ? storage_errors.leased(key) : error;
    } finally {
      if (this.#writes.get(hash) === write) this.#writes.delete(hash);
    }
  }

  async move(from: StorageKey, to: StorageKey): Promise<void> {
    try {
      await this.#database.call("move_log", randomUUID(), hash_of(from), ...address_of(to));
    } catch (error) {
      if (refusal_state(error) === UNIQUE_VIOLATION) throw storage_errors.exists(to);
      throw refusal_state(error) === NO_DATA_FOUND ? storage_errors.missing(from) : error;
    }
  }

  async remove(key: StorageKey): Promise<void> {
    await this.#database.call("remove_log", randomUUID(), hash_of(key));
  }

  /** Resolves once every write made so far has been answered. */
  async flush(): Promise<void> {
    await Promise.allSettled(this.#writes.values());
  }
}
