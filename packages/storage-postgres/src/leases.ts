import { randomUUID } from "node:crypto";
import type { StorageKey, WriterFailure } from "@downcity/workspace/protocol";
import type pg from "pg";
import { address_of } from "./address.ts";
import { AppendQueue } from "./appends.ts";
import type { Database } from "./database.ts";
import type { Heartbeat } from "./heartbeat.ts";
import { PostgresWriter, type WriterBackend } from "./writer.ts";

/** The leases that this host holds. `reconcile` corrects the list from the database. */
export class Leases implements WriterBackend {
  readonly host: string;
  readonly #database: Database;
  readonly #heartbeat: Heartbeat;
  readonly #appends: AppendQueue;
  readonly #free_statement: string;
  /** By lease id. One that has been asked for and not yet granted has no writer. */
  readonly #held = new Map<string, PostgresWriter | undefined>();

  constructor(database: Database, heartbeat: Heartbeat) {
    this.#database = database;
    this.#heartbeat = heartbeat;
    this.host = heartbeat.host;
    this.#appends = new AppendQueue(database);
    this.#free_statement = `update "${database.schema}".logs set host = null, lease = null where id = $1 and lease = $2`;
  }

  async take(key: StorageKey): Promise<PostgresWriter | undefined> {
    const lease = randomUUID();
    let writer: PostgresWriter | undefined;
    this.#held.set(lease, undefined);
    try {
      const [row] = await this.#database.call<{ id: string; length: string }>(
        "take_lease",
        ...address_of(key),
        this.host,
        lease,
      );
      writer = row && new PostgresWriter(this, key, lease, row);
      writer?.on_lost(() => this.#held.delete(lease));
      return writer;
    } finally {
      if (writer) this.#held.set(lease, writer);
      else this.#held.delete(lease);
    }
  }

  /** A host that closes deletes its row, and one that dies leaves its row but not its advisory lock. */
  async failure_of(host: string): Promise<WriterFailure | undefined> {
    const s = `"${this.#database.schema}"`;
    const [row] = await this.#database.query<{ failure: WriterFailure }>(
      "failure_of",
      `select case when pg_try_advisory_xact_lock_shared(id) then 'died' else 'silent' end as failure
       from ${s}.hosts where id = $1 and not ${s}.is_alive(id)`,
      [host],
    );
    return row?.failure;
  }

  append(writer: PostgresWriter, records: readonly string[]): Promise<void> {
    return this.#appends.add(writer, records);
  }

  async holds({ log, lease }: PostgresWriter): Promise<boolean> {
    if (!this.#heartbeat.is_late) return true;
    const statement = `select from "${this.#database.schema}".logs where id = $1 and lease = $2`;
    return (await this.#database.query("holds", statement, [log, lease])).length > 0;
  }

  async release({ log, lease }: PostgresWriter): Promise<void> {
    this.#held.delete(lease);
    // If the database is away, `reconcile` frees the lease once it is back.
    await this.#database.query("release", this.#free_statement, [log, lease]).catch(() => {});
  }

  /** Tells the writers whose lease another host has taken, and frees the leases that no writer here knows of. */
  async reconcile(client: pg.Client): Promise<void> {
    const writers = [...this.#held.values()];
    const { rows } = await client.query<{ id: string; lease: string }>(
      `select id, lease from "${this.#database.schema}".logs where host = $1`,
      [this.host],
    );
    const granted = new Set(rows.map((row) => row.lease));
    for (const writer of writers) if (writer && !granted.has(writer.lease)) writer.lose();
    for (const { id, lease } of rows) if (!this.#held.has(lease)) await client.query(this.#free_statement, [id, lease]);
  }

  /** Resolves once every append made so far has been answered. */
  flush(): Promise<void> {
    return this.#appends.idle();
  }

  lose_all(): void {
    for (const writer of this.#held.values()) writer?.lose();
  }
}
