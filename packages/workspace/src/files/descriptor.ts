import { closeSync } from "node:fs";
import { load_unbundled } from "../checks/unbundled.ts";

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

const ADDON = { specifier: "fs-native-extensions", owner: "@downcity/workspace", purpose: "Locking a file" };
let locks: FileLocks | undefined;

/** The system's locks on open files. The native addon loads on first use. */
export function file_locks(): FileLocks {
  locks ??= load_unbundled<FileLocks>(ADDON, import.meta.url);
  return locks;
}
