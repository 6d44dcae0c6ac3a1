import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { DirectoryEntry, FileInfo, PosixFiles } from "../protocol/files.ts";
import { file_error, unless_missing } from "./errors.ts";
import type { Guard } from "./guard.ts";
import { peek } from "./paths.ts";
import { at_entry, in_folder, make_folders, open_entry } from "./pinned.ts";
import { hard_linked, replace_file } from "./replace.ts";
import { decode_text, read_whole } from "./text.ts";

const { O_APPEND, O_CREAT, O_RDONLY, O_WRONLY } = fs.constants;

/**
 * The project's files behind the guard. The system calls are synchronous: each takes microseconds, far less than a trip
 * through the thread pool, and nothing else in this process can run between a check and its use.
 */
function make_files(guard: Guard): PosixFiles {
  const read_bytes = (path: string) =>
    guard.reading(path, (file) => read_whole(file, guard.limits.max_file_bytes, path));

  return {
    read_bytes,
    read_text: async (path) => decode_text(await read_bytes(path)),

    async write(path, content) {
      await replace_file(guard, path, () => content);
    },

    append: (path, content) =>
      attempt(path, () => {
        const real = guard.writable(path);
        make_folders(dirname(real));
        using file = guard.open(real, path, O_WRONLY | O_APPEND | O_CREAT);
        if (file.stats.nlink > 1) throw hard_linked(path);
        fs.writeFileSync(file.fd, content);
      }),

    stat: (path, options) =>
      attempt(path, () => {
        const real = guard.readable(path, options?.follow ?? true);
        const stats = unless_missing(() => at_entry(real, (entry) => fs.lstatSync(entry)));
        return (
          stats && { type: type_of(stats), size: stats.size, mode: stats.mode & 0o7777, modified_at: stats.mtimeMs }
        );
      }),

    list: (path) =>
      attempt(path, (): DirectoryEntry[] => {
        const real = guard.readable(path);
        const hidden = guard.hidden();
        return in_folder(real, (folder) => fs.readdirSync(folder, { withFileTypes: true }))
          .filter(({ name }) => !hidden.includes(join(real, name)))
          .map((entry) => ({ name: entry.name, type: type_of(entry) }));
      }),

    async find(pattern, options) {
      const { find_files } = await import("./search/find-files.ts");
      return (await find_files(guard, { pattern, path: options?.path })).files;
    },

    make_directory: (path) =>
      attempt(path, () => {
        const real = guard.readable(path);
        if (peek(real)?.isDirectory()) return;
        make_folders(guard.writable(path));
        // Fails if a file has the name.
        in_folder(real, () => {});
      }),

    remove: (path, options) => attempt(path, () => remove_entry(guard.replaceable(path), options?.recursive ?? false)),

    move: (from, to) =>
      attempt(from, () => {
        const source = guard.replaceable(from);
        const target = guard.destination(to);
        at_entry(source, (old_entry) => {
          fs.lstatSync(old_entry);
          make_folders(dirname(target));
          at_entry(target, (new_entry) => fs.renameSync(old_entry, new_entry));
        });
      }),

    symlink: (target, path) =>
      attempt(path, () => at_entry(guard.destination(path), (entry) => fs.symlinkSync(target, entry))),

    read_link: (path) => attempt(path, () => at_entry(guard.readable(path, false), (entry) => fs.readlinkSync(entry))),

    real_path: (path) =>
      attempt(path, () => {
        const real = guard.readable(path);
        fs.lstatSync(real);
        return real;
      }),

    set_mode: (path, mode) => change_entry(guard, path, (fd) => fs.fchmodSync(fd, mode & 0o777)),

    set_modified: (path, modified_at) =>
      change_entry(guard, path, (fd) => fs.futimesSync(fd, new Date(), new Date(modified_at))),
  };
}

async function attempt<T>(path: string, work: () => T): Promise<T> {
  try {
    return work();
  } catch (error) {
    throw file_error(error, path);
  }
}

function change_entry(guard: Guard, path: string, change: (fd: number) => void): Promise<void> {
  return attempt(path, () => {
    using file = at_entry(guard.writable(path), (entry) => open_entry(entry, O_RDONLY));
    change(file.fd);
  });
}

/** Pins every level, where `fs.rm` would follow a folder that became a symlink half-way. */
function remove_entry(real: string, recursive: boolean): void {
  at_entry(real, (entry) => {
    if (!fs.lstatSync(entry).isDirectory()) return fs.unlinkSync(entry);
    const names = recursive ? in_folder(real, (folder) => fs.readdirSync(folder)) : [];
    for (const name of names) remove_entry(join(real, name), true);
    fs.rmdirSync(entry);
  });
}

function type_of(entry: fs.Stats | fs.Dirent): FileInfo["type"] {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "directory";
  return entry.isSymbolicLink() ? "symlink" : "other";
}

const files_by_guard = new WeakMap<Guard, PosixFiles>();

/** The project's files behind a guard. It is the same object each time, so that a tool can tell it from a replacement. */
export function local_files(guard: Guard): PosixFiles {
  const files = files_by_guard.get(guard) ?? make_files(guard);
  files_by_guard.set(guard, files);
  return files;
}
