import {
  close as close_later,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  openSync,
  renameSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { unless_failed } from "../checks/unless-failed.ts";
import { DowncityError } from "../protocol/errors.ts";
import { file_locks } from "./descriptor.ts";
import { code_of, file_error } from "./errors.ts";
import type { Guard } from "./guard.ts";
import { peek } from "./paths.ts";
import { in_folder, make_folders, type OpenFile } from "./pinned.ts";

/** The lock covers one byte past the end of any real file, so that it keeps no reader out on Windows. */
const LOCKED_BYTE = 2 ** 52;

/** Makes the new content from the file as it stands, which is undefined if there is none. */
type Change = (current: OpenFile | undefined) => string | Uint8Array;

/**
 * Atomically swaps a file for what `change` makes of it, and returns its path from the root. The file itself is
 * locked meanwhile, so changes from any process take turns and leave nothing in the project.
 */
export async function replace_file(guard: Guard, path: string, change: Change, signal?: AbortSignal): Promise<string> {
  const deadline = Date.now() + guard.limits.lock_timeout_ms;
  try {
    do {
      signal?.throwIfAborted();
      const real = guard.writable(path);
      if (try_replace(guard, real, path, change)) return guard.relative(real);
      await new Promise((resolve) => setTimeout(resolve, 1 + Math.random() * 4));
    } while (Date.now() < deadline);
  } catch (error) {
    throw file_error(error, path);
  }
  throw new DowncityError("FILE_BUSY", `Another process keeps ${path} locked. Try again when it has finished.`);
}

function try_replace(guard: Guard, real: string, path: string, change: Change): boolean {
  const current = open_current(guard, real, path);
  using open = new DisposableStack();
  open.use(current);
  // Whoever held the lock before may have put another file in this one's place.
  if (current && !(current.lock() && peek(real)?.ino === current.stats.ino)) return false;
  if (current && current.stats.nlink > 1) throw hard_linked(path);
  const content = change(current);
  if (!current) make_folders(dirname(real));
  // Windows cannot rename over an open file.
  if (process.platform === "win32") open.dispose();
  in_folder(dirname(real), (folder) => swap_in(folder, basename(real), content, current?.stats));
  if (current && !open.disposed) {
    // Closing the replaced file frees its blocks, the slowest step of all. Nobody needs its lock any more.
    open.move();
    close_later(current.fd, () => {});
  }
  return true;
}

/**
 * A hard-linked file is refused: replacing it would break the link, and writing it would change files outside the
 * project.
 */
export function hard_linked(path: string): DowncityError {
  const remedy = "To give this name its own copy, copy the file and move the copy over it.";
  return new DowncityError(
    "FILE_HARD_LINKED",
    `${path} is one of several hard links to a file, so it was not changed. ${remedy}`,
  );
}

function open_current(guard: Guard, real: string, path: string): (OpenFile & { lock(): boolean }) | undefined {
  try {
    const file = guard.open(real, path, constants.O_RDWR);
    return { ...file, lock: () => file_locks().tryLock(file.fd, LOCKED_BYTE, 1) };
  } catch (error) {
    if (code_of(error) === "ENOENT") return undefined;
    // A running program can be replaced, but not opened for the writing that a lock needs.
    if (code_of(error) === "ETXTBSY") return { ...guard.open(real, path), lock: () => true };
    throw error;
  }
}

function swap_in(folder: string, name: string, content: string | Uint8Array, old: Stats | undefined): void {
  const draft = join(folder, `.downcity-${Math.random().toString(36).slice(2)}.tmp`);
  const fd = openSync(draft, "wx", old ? 0o600 : 0o666);
  try {
    try {
      writeFileSync(fd, content);
      if (old) copy_access(fd, old);
    } finally {
      closeSync(fd);
    }
    renameSync(draft, join(folder, name));
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function copy_access(fd: number, old: Stats): void {
  // Only root may give a file away.
  unless_failed(() => fchownSync(fd, old.uid, old.gid));
  // As after any write, the set-id bits do not pass to the new content.
  fchmodSync(fd, old.mode & 0o777);
}
