import { closeSync } from "node:fs";
import { createRequire } from "node:module";

/** A file descriptor that `using` closes. */
export interface Descriptor extends Disposable {
  fd: number;
}

export function descriptor(fd: number): Descriptor {
  return { fd, [Symbol.dispose]: () => closeSync(fd) };
}

interface FileLocks {
  tryLock(fd: number, offset: number, length: number): boolean;
  unlock(fd: number, offset: number, length: number): void;
}

let locks: FileLocks | undefined;

/** The system's locks on open files. The native addon loads on first use. */
export function file_locks(): FileLocks {
  locks ??= createRequire(import.meta.url)("fs-native-extensions") as FileLocks;
  return locks;
}
