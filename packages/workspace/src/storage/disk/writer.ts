import { closeSync, copyFileSync, fstatSync, ftruncateSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { check_records, type LogWriter, type StorageKey, storage_errors } from "../../protocol/storage.ts";
import { type Folders, sync_file } from "./durability.ts";
import { disk_error } from "./errors.ts";
import { type LockedFile, unlock } from "./lock.ts";
import { end_of_records, first_hole, write_records } from "./records.ts";

/** The holder of a log file's lock. */
export class FileWriter implements LogWriter {
  readonly torn_bytes: number;
  offset: number;
  readonly #fd: number;
  readonly #key: StorageKey;
  readonly #path: string;
  readonly #folders: Folders;
  readonly #lost_listeners: (() => void)[] = [];
  /**
   * The offset that the latest sync to have started covers. At first none: the last holder may have left records
   * unsynced.
   */
  #covered?: number;
  #last_sync: Promise<void> = Promise.resolve();
  /** The sync under way, and the one that waits behind it. */
  #syncs = 0;
  #entry_synced = false;
  #closing?: Promise<void>;

  constructor({ fd, size }: LockedFile, key: StorageKey, path: string, folders: Folders) {
    this.#fd = fd;
    this.#key = key;
    this.#path = path;
    this.#folders = folders;
    this.offset = size === 0 ? 0 : cut_damage(fd, size, path);
    this.torn_bytes = size - this.offset;
  }

  on_lost(listener: () => void): void {
    this.#lost_listeners.push(listener);
  }

  append(records: readonly string[]): void {
    if (this.#closing) throw storage_errors.lease_lost(this.#key);
    check_records(records);
    try {
      this.offset = write_records(this.#fd, this.offset, records);
    } catch (error) {
      // If the part written could not be cut off, only the next holder can repair the log.
      if ((error as NodeJS.ErrnoException).syscall === "ftruncate") this.#lose();
      throw disk_error(error, this.#path);
    }
  }

  sync(): Promise<void> {
    if (this.#closing) return Promise.reject(storage_errors.lease_lost(this.#key));
    if (this.offset !== this.#covered && this.#syncs < 2) {
      this.#last_sync = this.#syncs++ === 0 ? this.#flush() : this.#last_sync.then(() => this.#flush());
    }
    return this.#last_sync;
  }

  async #flush(): Promise<void> {
    this.#covered = this.offset;
    try {
      const entry = this.#entry_synced ? undefined : this.#folders.sync(dirname(this.#path));
      await Promise.all([sync_file(this.#fd), entry]);
      if (fstatSync(this.#fd).nlink === 0) throw storage_errors.lease_lost(this.#key);
      this.#entry_synced = true;
    } catch (error) {
      // After a failed sync the kernel may have dropped the pages, so a second try would prove nothing.
      this.#lose();
      throw disk_error(error, this.#path);
    }
    this.#syncs--;
  }

  release(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    unlock(this.#fd);
    await this.#last_sync.catch(() => {});
    closeSync(this.#fd);
  }

  #lose(): void {
    if (this.#closing) return;
    this.release().catch(() => {});
    for (const listener of this.#lost_listeners) queueMicrotask(listener);
  }
}

/**
 * Cuts the log back to the records before any damage, and returns where they end. A power loss can leave a hole with
 * later, equally unsynced records behind it. Those make no sense without the ones lost, so they go too, but a copy is
 * kept in case the hole has another cause.
 */
function cut_damage(fd: number, size: number, path: string): number {
  const end = end_of_records(fd, first_hole(fd, size));
  if (end === size) return end;
  if (end < end_of_records(fd, size))
    copyFileSync(path, join(dirname(path), `.${basename(path)}.${Date.now()}.damaged`));
  ftruncateSync(fd, end);
  return end;
}
