import { accessSync, constants, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { folders_from, is_within, peek, real_path_of } from "../../files/paths.ts";

/** `path` and the folders above it, nearest first, without the root. */
export function path_and_parents(path: string): string[] {
  return [...folders_from(path)].slice(0, -1);
}

/** Whether a command could decide where `path` leads, because it passes through a folder that commands write. */
export function passes_through(writable: readonly string[], path: string): boolean {
  return path_and_parents(path).some((step) => {
    const real = real_path_of(step);
    return real !== undefined && writable.some((root) => is_within(root, real));
  });
}

/** The absolute entries of the host's `PATH`. */
export function host_path_entries(): string[] {
  const entries = (process.env.PATH ?? "").split(delimiter).filter((entry) => isAbsolute(entry));
  return [...new Set(entries.map((entry) => resolve(entry)))];
}

/**
 * Finds a program for the host to run. `npm start` puts the project's node_modules/.bin first on `PATH`, so whatever
 * commands can write is passed over.
 */
export function find_program(name: string, writable: readonly string[]): string | undefined {
  return host_path_entries()
    .map((folder) => join(folder, name))
    .find((path) => is_program(path) && !passes_through(writable, path));
}

/** Only a Linux host's can run in an enclosure. */
export function find_socat(writable: readonly string[] = []): string | undefined {
  return process.platform === "linux" ? find_program("socat", writable) : undefined;
}

export function is_program(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Those of the protected paths that belong to git itself: a git folder's settings, hooks and pointers, and `.git` files. */
export function git_files(read_only: readonly string[]): Set<string> {
  const listed = new Set(read_only);
  // The policy lists a commondir for every git folder, whether or not there is one.
  const is_in_git_folder = (path: string) =>
    /^(config|config\.worktree|hooks|commondir|gitdir)$/.test(basename(path)) &&
    listed.has(join(dirname(path), "commondir"));
  const is_pointer = (path: string) => basename(path) === ".git" && !peek(path)?.isDirectory();
  return new Set(read_only.filter((path) => is_in_git_folder(path) || is_pointer(path)));
}
