import { closeSync, constants, existsSync, fstatSync, mkdirSync, openSync, readlinkSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DowncityError } from "../protocol/errors.ts";
import { type Descriptor, descriptor } from "./descriptor.ts";
import { code_of, not_a_file } from "./errors.ts";
import { canonical, peek } from "./paths.ts";

// A command may swap a folder for a symlink after a path was checked. Node has no openat(2), but on Linux a path
// through /proc/self/fd names an entry of a folder that is held open, which comes to the same thing.
const CAN_PIN = process.platform === "linux" && existsSync("/proc/self/fd");
const O_PATH = 0o10000000;

export interface OpenFile extends Descriptor {
  stats: Stats;
}

/** Gives `use` a path that keeps naming this canonical folder, whatever is renamed meanwhile. */
export function in_folder<T>(folder: string, use: (pinned: string) => T): T {
  if (!CAN_PIN) return canonical(folder) === folder ? use(folder) : changed(folder);
  using handle = descriptor(openSync(folder, O_PATH | constants.O_DIRECTORY));
  const pinned = `/proc/self/fd/${handle.fd}`;
  return readlinkSync(pinned) === folder ? use(pinned) : changed(folder);
}

/** Pins the folder that holds a canonical path. `use` must not follow a symlink at the entry itself. */
export function at_entry<T>(path: string, use: (entry: string) => T): T {
  return in_folder(dirname(path), (pinned) => use(join(pinned, basename(path))));
}

/** Opens a file or folder without following a symlink or waiting for a pipe. */
export function open_entry(entry: string, flags: number): OpenFile {
  const fd = openSync(entry, flags | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  return { ...descriptor(fd), stats: fstatSync(fd) };
}

/** Opens the regular file at a canonical path. `shown` is its name in errors. */
export function open_file(path: string, flags: number, shown = path): OpenFile {
  const file = at_entry(path, (entry) => open_entry(entry, flags));
  if (file.stats.isFile()) return file;
  closeSync(file.fd);
  throw not_a_file(shown, file.stats.isDirectory());
}

export function make_folders(folder: string): void {
  if (peek(folder)) return;
  make_folders(dirname(folder));
  try {
    at_entry(folder, (entry) => mkdirSync(entry));
  } catch (error) {
    if (code_of(error) !== "EEXIST") throw error;
  }
}

function changed(folder: string): never {
  throw new DowncityError("PATH_OUTSIDE_WORKSPACE", `${folder} was moved or replaced while in use. Try again.`);
}
