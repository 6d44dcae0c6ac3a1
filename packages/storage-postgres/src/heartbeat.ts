import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import type pg from "pg";
import type { Database } from "./database.ts";
import type { Settings } from "./options.ts";

const MIN_RECONNECT_MS = 50;
const MAX_RECONNECT_MS = 500;
/** The time between renewals, as a share of `lease_ms`. */
const BEAT = 0.1;
/** A connection may drop just before a renewal, and takes a moment to make again. Neither counts against `lease_ms`. */
const LEASE_WITH_SLACK = 1 + 2 * BEAT;
const MIN_TIMEOUT_MS = 2000;

export interface HeartbeatEvents {
  /** The log with this hash changed. With none, any log may have. */
  changed(hash?: string): void;
  /** Runs after each renewal. */
  renewed(client: pg.Client): Promise<void>;
  /** The database has been away for `outage_ms`. */
  unreachable(): void;
}

/**
 * The one connection that renews this host's row, for all of its leases, and receives notices of changes. It opens
 * on first use, reconnects by itself and keeps no process alive.
 */
export class Heartbeat {
  readonly host = randomBytes(8).readBigInt64BE().toString();
  readonly #database: Database;
  readonly #settings: Settings;
  readonly #events: HeartbeatEvents;
  #connection?: Promise<pg.Client>;
  #timer?: NodeJS.Timeout;
  #failing_since?: number;
  /** When the last renewal that went through began. */
  #renewed_at = 0;
  #closed = false;

  constructor(database: Database, settings: Settings, events: HeartbeatEvents) {
    this.#database = database;
    this.#settings = settings;
    this.#events = events;
  }

  /** Whether another host may have taken leases that this one still counts as its own, as after a pause. */
  get is_late(): boolean {
    return Date.now() - this.#renewed_at >= this.#settings.lease_ms;
  }

  async ready(): Promise<void> {
    await this.#database.retry(() => this.#connect());
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    const client = await this.#connection?.catch(() => undefined);
    if (!client) return;
    socket_of(client).ref();
    await client.query(`delete from "${this.#settings.schema}".hosts where id = $1`, [this.host]).catch(() => {});
    await client.end();
  }

  #connect(): Promise<pg.Client> {
    // A connection that has gone silent must be replaced while the leases still hold.
    const { lease_ms, timeout_ms } = this.#settings;
    const patience_ms = Math.min(Math.max(Math.ceil(lease_ms / 5), MIN_TIMEOUT_MS), timeout_ms);
    this.#connection ??= this.#open(this.#database.new_client(patience_ms));
    return this.#connection;
  }

  async #open(client: pg.Client): Promise<pg.Client> {
    const { schema } = this.#settings;
    let open = false;
    client.on("notification", ({ payload }) => this.#events.changed(payload));
    client.on("error", () => {
      if (!open) return;
      open = false;
      this.#connection = undefined;
      this.#renewed_at = 0;
      void client.end();
      this.#schedule(0);
    });
    try {
      await client.connect();
      await client.query(`
        set default_transaction_isolation = 'read committed';
        listen "${schema}";
        delete from "${schema}".hosts where renewed_at < now() - interval '1 day'`);
      await this.#renew(client);
    } catch (error) {
      this.#connection = undefined;
      void client.end();
      throw error;
    }
    open = true;
    socket_of(client).unref();
    this.#schedule(0);
    this.#events.changed();
    return client;
  }

  /**
   * The advisory lock shows others that this host is connected. It is tried at each renewal: after a network fault, the
   * server may hold this host's old session a while.
   */
  async #renew(client: pg.Client): Promise<void> {
    await client.query(
      `insert into "${this.#settings.schema}".hosts
       select $1, $2 * interval '1 millisecond', clock_timestamp(), pg_postmaster_start_time()
       from pg_try_advisory_lock($1::bigint)
       on conflict (id) do update set renewed_at = excluded.renewed_at, server_started_at = excluded.server_started_at`,
      [this.host, this.#settings.lease_ms * LEASE_WITH_SLACK],
    );
  }

  #schedule(delay_ms: number): void {
    clearTimeout(this.#timer);
    if (!this.#closed) this.#timer = setTimeout(() => this.#beat(), delay_ms).unref();
  }

  async #beat(): Promise<void> {
    const began_at = Date.now();
    let client: pg.Client | undefined;
    try {
      client = await this.#connect();
      await this.#renew(client);
      await this.#events.renewed(client);
      this.#renewed_at = began_at;
      this.#failing_since = undefined;
      this.#schedule(this.#settings.lease_ms * BEAT);
    } catch (error) {
      // A statement that timed out leaves the connection open but useless.
      client?.emit("error", error);
      this.#failing_since ??= Date.now();
      const away_ms = Date.now() - this.#failing_since;
      if (away_ms >= this.#settings.outage_ms) this.#events.unreachable();
      this.#schedule(Math.min(MIN_RECONNECT_MS + away_ms / 25, MAX_RECONNECT_MS));
    }
  }
}

function socket_of(client: pg.Client): Socket {
  return client.connection.stream as Socket;
}
