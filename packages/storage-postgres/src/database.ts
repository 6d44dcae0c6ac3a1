import { setTimeout as sleep } from "node:timers/promises";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import pg from "pg";
import type { Settings } from "./options.ts";
import { migrate } from "./schema.ts";

/** SQLSTATEs for a lost connection, a server that is starting, stopping, full or failing over, and a lost race. */
const TRANSIENT_STATE = /^(08(?!P01)...|57P0[1235]|53300|25006|40001|40P01)$/;
/** `pg` gives its own connection errors no code. */
const TRANSIENT_MESSAGE = /Connection terminated|timeout|not queryable/;
const DISK_FULL = "53100";

/**
 * The settings that leases and durability need, whatever the server's defaults. A stricter `synchronous_commit` is left
 * alone.
 */
const SESSION_SETUP = `
  set default_transaction_isolation = 'read committed';
  select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'`;

/** A pool of connections to an up-to-date schema, whose statements wait out a short outage. */
export class Database {
  readonly schema: string;
  readonly #config: pg.ClientConfig;
  readonly #outage_ms: number;
  readonly #pool: pg.Pool;
  readonly #running = new Set<Promise<unknown>>();
  #migration?: Promise<void>;
  #closed = false;

  constructor({ url, schema, outage_ms, timeout_ms, pool_size }: Settings) {
    this.schema = schema;
    this.#outage_ms = outage_ms;
    this.#config = {
      connectionString: url,
      fallback_application_name: "downcity",
      connectionTimeoutMillis: timeout_ms,
      query_timeout: timeout_ms,
      keepAlive: true,
    };
    this.#pool = new pg.Pool({
      ...this.#config,
      max: pool_size,
      allowExitOnIdle: true,
      onConnect: (client) => client.query(SESSION_SETUP),
    });
    // An idle connection that breaks is dropped by the pool, and concerns no caller.
    this.#pool.on("error", () => {});
  }

  /** Runs a statement that is safe to send twice. `name` stands for its text, which is prepared once. */
  async query<Row extends pg.QueryResultRow>(name: string, text: string, values: unknown[]): Promise<Row[]> {
    return (await this.retry(() => this.#pool.query<Row>({ name, text, values }))).rows;
  }

  /** Calls one of the schema's functions. */
  call<Row extends pg.QueryResultRow>(name: string, ...values: unknown[]): Promise<Row[]> {
    const places = values.map((_value, index) => `$${index + 1}`);
    return this.query(name, `select * from "${this.schema}".${name}(${places}) as result`, values);
  }

  /** Repeats `attempt` while the database is away, for up to `outage_ms`. */
  retry<T>(attempt: () => Promise<T>): Promise<T> {
    const result = this.#retry(attempt).finally(() => this.#running.delete(result));
    this.#running.add(result);
    return result;
  }

  /** A connection outside the pool, not yet connected. */
  new_client(timeout_ms: number): pg.Client {
    return new pg.Client({ ...this.#config, connectionTimeoutMillis: timeout_ms, query_timeout: timeout_ms });
  }

  /** Refuses new statements and further tries, and waits for those under way. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#running);
    await this.#pool.end();
  }

  async #retry<T>(attempt: () => Promise<T>): Promise<T> {
    let deadline: number | undefined;
    for (let pause = 20; !this.#closed; pause = Math.min(pause * 2, 500)) {
      try {
        await this.#migrated();
        return await attempt();
      } catch (error) {
        if (!is_transient(error)) throw refusal(error);
        deadline ??= Date.now() + this.#outage_ms;
        if (Date.now() >= deadline) throw unavailable(error, this.#outage_ms);
        await sleep(pause);
      }
    }
    throw new DowncityError("STORAGE_CLOSED", "This PostgresStorage is closed. Close it after the Agents that use it.");
  }

  #migrated(): Promise<void> {
    this.#migration ??= migrate(this.#pool, this.schema).catch((error) => {
      this.#migration = undefined;
      throw error;
    });
    return this.#migration;
  }
}

/** The SQLSTATE of a statement that the server refused, and therefore rolled back. */
export function refusal_state(error: unknown): string | undefined {
  const { cause } = error as Error;
  return cause instanceof pg.DatabaseError && !is_transient(cause) ? cause.code : undefined;
}

function is_transient(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return TRANSIENT_STATE.test(error.code ?? "");
  if (error instanceof AggregateError) return error.errors.some(is_transient);
  const { syscall, code } = error as NodeJS.ErrnoException;
  const is_network = code === "ECONNRESET" || (syscall !== undefined && syscall !== "open");
  return is_network || TRANSIENT_MESSAGE.test(message_of(error));
}

function refusal(cause: unknown): DowncityError {
  if (is_downcity_error(cause)) return cause;
  const what = `PostgreSQL storage failed: ${message_of(cause)}.`;
  return (cause as pg.DatabaseError).code === DISK_FULL
    ? new DowncityError("STORAGE_FULL", `${what} Free some space on the server, then try again.`, { cause })
    : new DowncityError("STORAGE_FAILED", `${what} Check the url and the role's rights.`, { cause });
}

function unavailable(cause: unknown, outage_ms: number): DowncityError {
  const reason = message_of(cause instanceof AggregateError ? cause.errors[0] : cause);
  return new DowncityError(
    "STORAGE_UNAVAILABLE",
    `PostgreSQL did not answer for ${outage_ms} ms (${reason}). Check that it runs and that the url is right.`,
    { cause },
  );
}
