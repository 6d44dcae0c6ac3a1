import { closeSync, fdatasync, fsync, mkdirSync, openSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { code_of } from "../../files/errors.ts";
import { unless_missing } from "./errors.ts";

/** Runs one job at a time for each key. Items added while a job runs are handed to the next one together. */
export class Batches<Item> {
  readonly #queues = new Map<string, { items: Item[]; done: PromiseWithResolvers<void> }>();
  readonly #running = new Set<string>();
  readonly #job: (key: string, items: Item[]) => Promise<void>;

  constructor(job: (key: string, items: Item[]) => Promise<void>) {
    this.#job = job;
  }

  add(key: string, item: Item): Promise<void> {
    const batch = this.#queues.get(key) ?? { items: [], done: Promise.withResolvers<void>() };
    this.#queues.set(key, batch);
    batch.items.push(item);
    if (!this.#running.has(key)) void this.#drain(key);
    return batch.done.promise;
  }

  async #drain(key: string): Promise<void> {
    this.#running.add(key);
    for (let batch = this.#queues.get(key); batch; batch = this.#queues.get(key)) {
      this.#queues.delete(key);
      await this.#job(key, batch.items).then(batch.done.resolve, batch.done.reject);
    }
    this.#running.delete(key);
  }
}

export function sync_file(fd: number, call = fdatasync as typeof fsync | typeof fdatasync): Promise<void> {
  return new Promise((resolve, reject) => call(fd, (error) => (error ? reject(error) : resolve())));
}

/** Creates the folders of one tree, and makes their entries outlive a power loss. */
export class Folders {
  /** Folders whose own entry in their parent may not be on disk yet. */
  readonly #unsynced = new Set<string>();
  readonly #syncs = new Batches<void>(sync_folder);

  /** Node's recursive mkdir never returns where a folder exists and yet refuses entries with ENOENT, as /proc does. */
  create(folder: string): void {
    if (statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
    if (dirname(folder) !== folder) this.create(dirname(folder));
    try {
      mkdirSync(folder, { mode: 0o700 });
    } catch (error) {
      // Another process may have got there first.
      if (code_of(error) !== "EEXIST" || !statSync(folder).isDirectory()) throw error;
    }
    this.#unsynced.add(folder);
  }

  /** Covers the entries in `folder`, and those of the new folders that lead to it. */
  async sync(folder: string): Promise<void> {
    const syncs = [this.#syncs.add(folder)];
    const fresh: string[] = [];
    for (let at = folder; this.#unsynced.size > 0 && at !== dirname(at); at = dirname(at)) {
      if (!this.#unsynced.has(at)) continue;
      fresh.push(at);
      syncs.push(this.#syncs.add(dirname(at)));
    }
    await Promise.all(syncs);
    for (const made of fresh) this.#unsynced.delete(made);
  }
}

async function sync_folder(folder: string): Promise<void> {
  // Windows cannot sync a folder.
  const fd = process.platform === "win32" ? undefined : unless_missing(() => openSync(folder, "r"));
  if (fd === undefined) return;
  try {
    await sync_file(fd, fsync);
  } catch (error) {
    // Nor can some network and container mounts.
    if (code_of(error) !== "EINVAL") throw error;
  } finally {
    closeSync(fd);
  }
}
