import { setImmediate } from "node:timers/promises";
import type { EnterContext, PathPolicy } from "@downcity/plugin-api";
import { attribute } from "./attribute.ts";
import { Claims } from "./claims.ts";
import type { Options } from "./options.ts";
import { Contents } from "./store/contents.ts";
import { Database } from "./store/database.ts";
import { History } from "./store/history.ts";
import { prune, type Store } from "./store/prune.ts";
import { Snapshot } from "./store/snapshot.ts";
import { Place } from "./tree/paths.ts";
import { Scan } from "./tree/scan.ts";
import { Watchers } from "./tree/watch.ts";
import { shared_git_folder } from "./worktrees.ts";

/** A smaller project is scanned whole each time, in a few milliseconds. */
const WATCHED_FROM = 2000;

interface ScanOptions {
  is_full?: boolean;
  /** Changes to these paths are undo's own, and no turn's. */
  restored?: ReadonlySet<string>;
  signal?: AbortSignal;
}

/** A project with its snapshots. */
export class Project implements Store {
  readonly database: Database;
  readonly contents: Contents;
  readonly snapshot: Snapshot;
  readonly history: History;
  readonly claims: Claims;
  readonly options: Options;
  readonly #locate: () => Place;
  #place: Place | undefined;
  #watchers: Watchers | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  /** The scan that has been asked for and has not begun. */
  #next: { followers: (() => void)[]; done: Promise<void> } | undefined;

  private constructor(database: Database, context: EnterContext<Options>, policy: () => PathPolicy) {
    this.database = database;
    this.contents = new Contents(database);
    this.snapshot = new Snapshot(database);
    this.history = new History(database);
    this.claims = new Claims(context.data_path, context.workspace_path);
    this.options = context.options;
    this.#locate = () => new Place(context.workspace_path, policy());
  }

  static async open(context: EnterContext<Options>, policy: () => PathPolicy): Promise<Project> {
    return new Project(await Database.open(context.data_path), context, policy);
  }

  /** As of the last full scan. */
  get place(): Place {
    this.#place ??= this.#locate();
    return this.#place;
  }

  /** Runs `work` with no other at the same time, in any process. What it stores is kept whole or not at all. */
  locked<Result>(work: () => Result | Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const run = async () => {
      signal?.throwIfAborted();
      try {
        return await this.database.transaction(async () => {
          this.snapshot.load();
          this.contents.measure();
          return work();
        }, signal);
      } catch (error) {
        this.snapshot.forget();
        this.#watchers?.close();
        throw error;
      }
    };
    const result = this.#queue.then(run);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Brings the snapshot up to date, and records each change for the turns that claim it. Call it in `locked`. */
  async scan({ is_full = false, restored, signal }: ScanOptions = {}): Promise<void> {
    if (is_full) this.#place = undefined;
    const { place, snapshot, contents, options } = this;
    const claims = this.claims.all();
    const by_agent = claims.length > 0;
    const watchers = this.#watch();
    const found = await new Scan({ place, snapshot, contents, options, watchers, is_full, by_agent, signal }).run();
    const others = restored ? found.filter(({ path }) => !restored.has(path)) : found;
    for (const [owner, change] of attribute(others, claims, shared_git_folder(this, others)))
      this.history.add(this.history.turn_of(owner), "turn", change);
    for (const { file, ended_at } of claims) if (ended_at !== undefined) this.claims.remove(file);
  }

  /** Scans, and then calls `follow` under the same lock. Sessions that wait at the same time share one scan. */
  scan_then(follow: () => void = () => {}): Promise<void> {
    if (!this.#next) {
      const followers: (() => void)[] = [];
      const close = () => {
        if (this.#next?.followers === followers) this.#next = undefined;
      };
      const done = this.locked(async () => {
        await setImmediate();
        close();
        await this.scan();
        for (const each of followers) each();
      });
      this.#next = { followers, done: done.finally(close) };
    }
    this.#next.followers.push(follow);
    return this.#next.done;
  }

  /** Does the slow part of a turn's first scan ahead of time. */
  async prepare(signal: AbortSignal): Promise<void> {
    await this.locked(async () => {
      prune(this, this.options);
      await this.scan({ is_full: true, signal });
    }, signal);
    // Only now is the size of a new project known.
    if (!this.#watchers && this.#watch()) await this.locked(() => this.scan({ signal }), signal);
  }

  async close(): Promise<void> {
    await this.#queue;
    this.#watchers?.close();
    this.database.close();
  }

  #watch(): Watchers | undefined {
    if (process.platform === "linux" && this.snapshot.size >= WATCHED_FROM) this.#watchers ??= new Watchers();
    return this.#watchers;
  }
}
