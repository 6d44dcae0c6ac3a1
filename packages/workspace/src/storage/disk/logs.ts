import { closeSync, ftruncateSync, linkSync, openSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { descriptor } from "../../files/descriptor.ts";
import { code_of, unless_missing } from "../../files/errors.ts";
import {
  check_records,
  type LogWriter,
  type StorageEntry,
  type StorageKey,
  storage_errors,
} from "../../protocol/storage.ts";
import { Batches, Folders, sync_file } from "./durability.ts";
import { type LockedFile, try_lock, unlock } from "./lock.ts";
import { save_name, segment_of } from "./names.ts";
import { end_of_records, write_records } from "./records.ts";
import { FileWriter } from "./writer.ts";

export interface LogPath {
  key: StorageKey;
  path: string;
}

interface Write {
  log: LogPath;
  records: readonly string[];
  how: "append" | "replace";
}

/** The changes that can be made to the log files of one tree. */
export class LogFiles {
  readonly folders = new Folders();
  readonly #lock_timeout_ms: number;
  readonly #writes = new Batches<Write>((_path, writes) => this.#write(writes));

  constructor(lock_timeout_ms: number) {
    this.#lock_timeout_ms = lock_timeout_ms;
  }

  lease(log: LogPath): LogWriter | undefined {
    const file = this.#create(log, () => try_lock(log.path, true));
    try {
      return file && new FileWriter(file, log.key, log.path, this.folders);
    } catch (error) {
      if (file) closeSync(file.fd);
      throw error;
    }
  }

  /** Writes to one log land in the order of the calls, and those that wait together share a sync. */
  write(log: LogPath, records: readonly string[], how: Write["how"]): Promise<void> {
    check_records(records);
    return this.#writes.add(log.path, { log, records: [...records], how });
  }

  #write(writes: Write[]): Promise<void> {
    const { log } = writes[0] as Write;
    const last_replace = writes.findLastIndex(({ how }) => how === "replace");
    const records = writes.slice(Math.max(last_replace, 0)).flatMap((write) => write.records);
    return last_replace === -1 ? this.#append(log, records) : this.#replace(log, records);
  }

  /** Holds the lock for the write alone, which lets it tell a dead process's torn record from one being written. */
  async #append(log: LogPath, records: readonly string[]): Promise<void> {
    const { fd, size } = await this.#wait(log, () => this.#create(log, () => try_lock(log.path, true)));
    using _file = descriptor(fd);
    try {
      const end = end_of_records(fd, size);
      if (end < size) ftruncateSync(fd, end);
      write_records(fd, end, records);
    } finally {
      unlock(fd);
    }
    await sync_file(fd);
    await this.folders.sync(dirname(log.path));
  }

  async #replace(log: LogPath, records: readonly string[]): Promise<void> {
    const draft = join(dirname(log.path), `.${process.pid}-${Math.random().toString(36).slice(2)}.tmp`);
    const fd = this.#create(log, () => openSync(draft, "wx", 0o600));
    try {
      try {
        write_records(fd, 0, records);
        await sync_file(fd);
      } finally {
        closeSync(fd);
      }
      await this.#wait(log, () => is_unleased(log.path) || undefined);
      renameSync(draft, log.path);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
    await this.folders.sync(dirname(log.path));
  }

  async move(from: LogPath, to: LogPath): Promise<void> {
    if (!is_log(from.path)) throw storage_errors.missing(from.key);
    try {
      // Unlike a rename, a link never overwrites.
      this.#create(to, () => linkSync(from.path, to.path));
    } catch (error) {
      if (code_of(error) === "EEXIST") throw storage_errors.exists(to.key);
      throw code_of(error) === "ENOENT" ? storage_errors.missing(from.key) : error;
    }
    rmSync(from.path, { force: true });
    await Promise.all([this.folders.sync(dirname(to.path)), this.folders.sync(dirname(from.path))]);
  }

  async remove({ path }: LogPath): Promise<void> {
    if (!is_log(path)) return;
    rmSync(path, { force: true });
    await this.folders.sync(dirname(path));
  }

  /** Runs `make`, which creates a file in the log's folder, making that folder first only if it proves missing. */
  #create<T>(log: LogPath, make: () => T): T {
    const attempt = () => {
      save_name(log.path, log.key.at(-1) as string);
      return make();
    };
    try {
      return attempt();
    } catch (error) {
      if (code_of(error) !== "ENOENT") throw error;
      this.folders.create(dirname(log.path));
      return attempt();
    }
  }

  async #wait<T extends LockedFile | true>(log: LogPath, attempt: () => T | undefined): Promise<T> {
    const deadline = Date.now() + this.#lock_timeout_ms;
    for (let pause = 1; ; pause = Math.min(pause * 2, 32)) {
      const result = attempt();
      if (result) return result;
      if (Date.now() >= deadline) throw storage_errors.leased(log.key);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}

export function list_logs(folder: string): StorageEntry[] {
  const entries: StorageEntry[] = [];
  for (const file of unless_missing(() => readdirSync(folder)) ?? []) {
    const name = segment_of(folder, file);
    if (name === undefined) continue;
    const stats = statSync(folder + sep + file, { throwIfNoEntry: false });
    if (stats?.isFile()) entries.push({ name, modified_at: stats.mtimeMs });
  }
  return entries;
}

function is_log(path: string): boolean {
  return unless_missing(() => statSync(path).isFile()) ?? false;
}

function is_unleased(path: string): boolean {
  const free = unless_missing(() => {
    const file = try_lock(path, false);
    if (!file) return false;
    unlock(file.fd);
    closeSync(file.fd);
    return true;
  });
  return free ?? true;
}
