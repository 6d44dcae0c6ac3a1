import { closeSync, constants, fstatSync, openSync, statSync } from "node:fs";
import { file_locks } from "../../files/descriptor.ts";
import { code_of } from "../../files/errors.ts";

// Windows' locks block readers, so there the lock is on one byte far past any content. macOS locks whole files only.
const [OFFSET, LENGTH] = process.platform === "win32" ? [2 ** 52, 1] : [0, 0];

export interface LockedFile {
  fd: number;
  size: number;
}

/**
 * Opens and locks the file at `path`. Undefined while another descriptor holds it. The kernel frees the lock when its
 * process dies, and Node opens files close-on-exec, so no child keeps it.
 */
export function try_lock(path: string, create: boolean): LockedFile | undefined {
  for (;;) {
    const fd = openSync(path, constants.O_RDWR | (create ? constants.O_CREAT : 0), 0o600);
    let file: LockedFile | undefined;
    try {
      const locked = lock(fd);
      // The last holder may have moved or removed the file since it was opened; a lock on that one guards nothing.
      const opened = fstatSync(fd, { bigint: true });
      if (opened.ino !== statSync(path, { bigint: true, throwIfNoEntry: false })?.ino) continue;
      if (locked) file = { fd, size: Number(opened.size) };
      return file;
    } finally {
      if (!file) closeSync(fd);
    }
  }
}

/** Closing is not enough: a child between fork and exec shares the descriptor, and so the lock. */
export function unlock(fd: number): void {
  file_locks().unlock(fd, OFFSET, LENGTH);
}

function lock(fd: number): boolean {
  try {
    return file_locks().tryLock(fd, OFFSET, LENGTH);
  } catch (error) {
    // How Windows reports a lock that is held.
    if (code_of(error) === "EBUSY") return false;
    throw error;
  }
}
