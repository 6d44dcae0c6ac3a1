import { join, sep } from "node:path";
import { number_option } from "../checks/options.ts";
import { storage_root } from "../files/home.ts";
import {
  folder_key,
  log_key,
  read_range,
  type StorageKey,
  type StorageScope,
  type WorkspaceStorageProvider,
} from "../protocol/storage.ts";
import { disk_error } from "./disk/errors.ts";
import { LogFiles, type LogPath, list_logs } from "./disk/logs.ts";
import { file_name } from "./disk/names.ts";
import { read_records } from "./disk/records.ts";
import { Watches } from "./disk/watch.ts";

export interface LocalStorageOptions {
  /** The folder that holds everything. Default: `DOWNCITY_HOME`, else `~/.downcity`. */
  root?: string;
  /** How long `append` and `replace` wait for another process to let go of a log. Default: 10,000. */
  lock_timeout_ms?: number;
}

/**
 * Keeps each log in a file that only its owner can read: new folders have mode 700, and new files 600. Any number of
 * processes on one machine may share a root.
 *
 * | Failure | Result |
 * |---|---|
 * | The writer is killed | Its appends are kept, and the log can be opened at once |
 * | The last record is cut short, or ends in zeros | Readers leave it out, and the next writer cuts it off |
 * | A power loss leaves zeros with records after them | The next leased writer goes on from before the zeros |
 * | The disk is full | The write fails with `STORAGE_FULL` and keeps nothing. Later writes are whole |
 *
 * Before a writer drops records that follow zeros, it saves the whole file as a hidden `.damaged` copy.
 *
 * A name made of lower-case letters, digits, `_`, `-` and inner dots appears on disk as it is. Any other is escaped, so
 * that it stays inside the root, and stays distinct on file systems that ignore case: `Shop 2` becomes `%53hop%202`,
 * `商店` becomes `%u5546%u5e97`, `..` becomes `%2e%2e`, and the Windows device `con` becomes `%63on`. A name that is then
 * over 200 characters becomes its first 32, `~` and a hash. The full name of such a log is in a hidden `.name` file
 * beside it, which stays after the log is removed.
 */
export class LocalStorage implements WorkspaceStorageProvider {
  readonly local_root: string;
  readonly #files: LogFiles;
  readonly #watches = new Watches();

  constructor({ root, lock_timeout_ms = 10_000 }: LocalStorageOptions = {}) {
    this.local_root = storage_root(root);
    this.#files = new LogFiles(number_option("lock_timeout_ms", lock_timeout_ms, 0));
  }

  scope(scope_key: StorageKey): Required<StorageScope> {
    const scope = folder_key([], scope_key);
    const files = this.#files;
    const base = join(this.local_root, ...scope.map(file_name));
    const place = (whole: StorageKey): LogPath => ({
      key: whole,
      path: [base, ...whole.slice(scope.length).map(file_name)].join(sep),
    });
    const at = async <T>(check: typeof log_key, key: StorageKey, work: (place: LogPath) => T): Promise<Awaited<T>> => {
      const target = place(check(scope, key));
      try {
        return await work(target);
      } catch (error) {
        throw disk_error(error, target.path);
      }
    };
    return {
      read: (key, range) =>
        at(log_key, key, ({ path }) => {
          const { offset, limit } = read_range(range);
          return read_records(path, offset, limit);
        }),
      append: (key, records) => at(log_key, key, (log) => files.write(log, records, "append")),
      replace: (key, records) => at(log_key, key, (log) => files.write(log, records, "replace")),
      lease: (key) => at(log_key, key, (log) => files.lease(log)),
      watch: (key, listener) => at(log_key, key, ({ path }) => this.#watches.add(path, listener)),
      list: (folder) => at(folder_key, folder, ({ path }) => list_logs(path)),
      move: (from, to) => at(log_key, from, (log) => files.move(log, place(log_key(scope, to)))),
      remove: (key) => at(log_key, key, (log) => files.remove(log)),
      local_folder: (key) =>
        at(folder_key, key, ({ path }) => {
          files.folders.create(path);
          return path;
        }),
    };
  }
}
