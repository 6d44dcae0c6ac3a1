import { posix, sep } from "node:path";
import { DowncityError, type PosixFiles } from "@downcity/workspace";
import { type Errno, errno_message } from "../wire/shell.ts";

export interface Mount {
  /** Where commands see it. */
  at: string;
  /** The folder on the host. */
  root: string;
  files: PosixFiles;
}

export interface Place {
  mount: Mount;
  /** From the mount's root. */
  relative: string;
}

/** A host path as commands see it, which differs only on Windows. */
export function guest_path(path: string): string {
  return posix.resolve("/", path.replaceAll(sep, "/"));
}

export function errno(code: Errno, path: string, detail?: string): DowncityError {
  return new DowncityError(code, errno_message(code, path, detail));
}

/** The same files, with every change refused. */
export function read_only_files(files: PosixFiles): PosixFiles {
  const refuse = (path: string) => Promise.reject(errno("EROFS", path));
  return {
    ...files,
    write: refuse,
    append: refuse,
    make_directory: refuse,
    remove: refuse,
    move: refuse,
    symlink: (_target, path) => refuse(path),
    set_mode: refuse,
    set_modified: refuse,
  };
}

/** The folders that commands see. Each has guards of its own, so no symlink leads from one to another. */
export class Mounts {
  readonly #mounts: Mount[];

  /** Of two mounts at one place, the first is seen. */
  constructor(mounts: readonly Mount[]) {
    this.#mounts = mounts.toSorted((a, b) => b.at.length - a.at.length);
  }

  /** `path` is absolute and normalised. */
  find(path: string): Place | undefined {
    const mount = this.#mounts.find(({ at }) => `${path}/`.startsWith(folder_prefix(at)));
    return mount && { mount, relative: `./${path.slice(folder_prefix(mount.at).length)}` };
  }

  /** The names in a folder that lead to mounts. */
  names_towards_mounts(path: string): string[] {
    const prefix = folder_prefix(path);
    const below = this.#mounts.filter(({ at }) => at.startsWith(prefix) && at !== path);
    return [...new Set(below.map(({ at }) => at.slice(prefix.length).split("/")[0] as string))];
  }
}

function folder_prefix(path: string): string {
  return path.endsWith("/") ? path : `${path}/`;
}
