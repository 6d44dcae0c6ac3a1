import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { DowncityError } from "@downcity/plugin-api";
import { start_heartbeat } from "../heartbeat.ts";

const SQLITE_BUSY = 5;
/** Whoever holds the lock touches the file this often. One that has not for `SILENCE_MS` is not waited for. */
const HEARTBEAT_MS = 1000;
const SILENCE_MS = 10_000;
const TABLES = `
  CREATE TABLE IF NOT EXISTS chunks (id TEXT NOT NULL UNIQUE, is_deflated INTEGER NOT NULL, data BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS folders (path TEXT PRIMARY KEY, entries TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, turn_id TEXT NOT NULL, at INTEGER NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0, has_doubts INTEGER NOT NULL DEFAULT 0, told_undone INTEGER NOT NULL DEFAULT 0,
    is_restoring INTEGER NOT NULL DEFAULT 0);
  CREATE INDEX IF NOT EXISTS turns_of_session ON turns (session_id, turn_id);
  CREATE TABLE IF NOT EXISTS changes (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE, made_by TEXT NOT NULL, path TEXT NOT NULL,
    before TEXT, after TEXT, doubt TEXT);
  CREATE INDEX IF NOT EXISTS changes_of_turn ON changes (turn, made_by, path);
  CREATE TABLE IF NOT EXISTS pruned (id INTEGER PRIMARY KEY, at INTEGER NOT NULL);`;

/** The SQLite file that holds all that undo keeps. Every process of the Agent shares it. */
export class Database {
  readonly #path: string;
  readonly #sqlite: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  /** The last heartbeat that was seen while waiting. It outlasts a wait, so that a silent holder delays only the first. */
  #heard: { touched_at: number | undefined; at: number } | undefined;

  private constructor(path: string) {
    this.#path = path;
    this.#sqlite = new DatabaseSync(path);
  }

  static async open(folder: string): Promise<Database> {
    const path = join(folder, "snapshots-1.sqlite");
    const is_new = !existsSync(path);
    const database = new Database(path);
    try {
      if (is_new) await database.#when_free("PRAGMA auto_vacuum = FULL");
      await database.#when_free(
        `PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4000000; ${TABLES}`,
      );
      return database;
    } catch (error) {
      database.close();
      throw error;
    }
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
    this.#statements.set(sql, statement);
    return statement.all(...values) as Row[];
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  run(sql: string, ...values: SQLInputValue[]): void {
    this.all(sql, ...values);
  }

  pragma(name: string): number {
    return this.get<Record<string, number>>(`PRAGMA ${name}`)?.[name] ?? 0;
  }

  /** Also keeps other processes out until `work` ends. One process runs one at a time. */
  async transaction<Result>(work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    await this.#when_free("BEGIN IMMEDIATE", signal);
    const heartbeat = start_heartbeat(this.#path, HEARTBEAT_MS);
    try {
      const result = await work();
      this.#sqlite.exec("COMMIT");
      return result;
    } finally {
      clearInterval(heartbeat);
      if (this.#sqlite.isTransaction) this.#sqlite.exec("ROLLBACK");
    }
  }

  close(): void {
    this.#sqlite.close();
  }

  /** SQLite's own wait would block the whole process. */
  async #when_free(sql: string, signal?: AbortSignal): Promise<void> {
    for (; ; await sleep(5, undefined, { signal })) {
      try {
        this.#sqlite.exec(sql);
        this.#heard = undefined;
        return;
      } catch (error) {
        if ((Object(error).errcode & 0xff) !== SQLITE_BUSY) throw error;
        this.#check_holder();
      }
    }
  }

  /** A process that is suspended, as by Ctrl-Z, keeps its lock. */
  #check_holder(): void {
    const touched_at = statSync(this.#path, { throwIfNoEntry: false })?.mtimeMs;
    if (!this.#heard || this.#heard.touched_at !== touched_at) this.#heard = { touched_at, at: performance.now() };
    if (performance.now() - this.#heard.at < SILENCE_MS) return;
    const message = "Another process has locked undo's snapshots and stopped answering. Resume or end that process.";
    throw new DowncityError("STORAGE_BUSY", message);
  }
}
