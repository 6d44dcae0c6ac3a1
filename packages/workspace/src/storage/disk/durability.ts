import { fdatasync, fsync, mkdirSync, openSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { descriptor } from "../../files/descriptor.ts";
import { code_of, unless_missing } from "../../files/errors.ts";

interface Batch<Item> {
  items: Item[];
  done: PromiseWithResolvers<void>;
}

/** Runs one job at a time for each key. Items added while a job runs are handed to the next one together. */
export class Batches<Item> {
  /** The batches that wait behind the job under way. */
  readonly #queues = new Map<string, Batch<Item>[]>();
  readonly #job: (key: string, items: Item[]) => Promise<void>;
  readonly #max_items: number;

  constructor(job: (key: string, items: Item[]) => Promise<void>, max_items = Number.POSITIVE_INFINITY) {
    this.#job = job;
    this.#max_items = max_items;
  }

  add(key: string, item: Item): Promise<void> {
    const queue = this.#queues.get(key) ?? [];
    let batch = queue.at(-1);
    if (!batch || batch.items.length >= this.#max_items) {
      batch = { items: [], done: Promise.withResolvers() };
      queue.push(batch);
    }
    batch.items.push(item);
    if (!this.#queues.has(key)) void this.#drain(key, queue);
    return batch.done.promise;
  }

  async #drain(key: string, queue: Batch<Item>[]): Promise<void> {
    this.#queues.set(key, queue);
    for (let batch = queue.shift(); batch; batch = queue.shift()) {
      await this.#job(key, batch.items).then(batch.done.resolve, batch.done.reject);
    }
    this.#queues.delete(key);
  }
}

export function sync_file(fd: number, call = fdatasync as typeof fsync | typeof fdatasync): Promise<void> {
  return new Promise((resolve, reject) => call(fd, (error) => (error ? reject(error) : resolve())));
}

/** When many logs are created at once, they sync in batches of this size, so that disk and processor work side by side. */
const LOGS_PER_FOLDER_SYNC = 50;
const MAX_UNSYNCED = 1000;

/** Creates the folders of one tree, and makes their entries outlive a power loss. */
export class Folders {
  /** Folders whose own entry in their parent may not be on disk yet. */
  readonly #unsynced = new Set<string>();
  readonly #syncs = new Batches<void>(sync_folder, LOGS_PER_FOLDER_SYNC);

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
    if (this.#unsynced.size > MAX_UNSYNCED) this.#sync_oldest();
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

  /** A folder that never gets a synced log would otherwise be remembered for ever. After a failure its turn comes again. */
  #sync_oldest(): void {
    const [oldest = ""] = this.#unsynced;
    this.#unsynced.delete(oldest);
    this.#unsynced.add(oldest);
    this.sync(oldest).catch(() => {});
  }
}

async function sync_folder(folder: string): Promise<void> {
  // Windows cannot sync a folder.
  const fd = process.platform === "win32" ? undefined : unless_missing(() => openSync(folder, "r"));
  if (fd === undefined) return;
  using _folder = descriptor(fd);
  await sync_file(fd, fsync).catch((error) => {
    // Nor can some network and container mounts.
    if (code_of(error) !== "EINVAL") throw error;
  });
}
