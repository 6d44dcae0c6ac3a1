import { lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { dirname, isAbsolute, join, parse, resolve, sep } from "node:path";
import { unless_failed } from "../checks/unless-failed.ts";

const MAX_LINKS = 40;

/** The usual file systems of macOS and Windows take `.GIT` for `.git`. */
const fold = process.platform === "linux" ? (path: string) => path : (path: string) => path.toLowerCase();

/** Whether `path` is `folder` or lies under it. Both are canonical. */
export function is_within(folder: string, path: string): boolean {
  if (!path.startsWith(folder)) return false;
  return path.length === folder.length || path[folder.length] === sep || folder.endsWith(sep);
}

/** `is_within` for rules that forbid, which must hold for any spelling of a name that does not exist yet. */
export function may_be_within(folder: string, path: string): boolean {
  return is_within(fold(folder), fold(path));
}

/** `lstat`, with undefined for a path that cannot be reached. */
export function peek(path: string): Stats | undefined {
  return unless_failed(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** `realpath`, with undefined for a path that cannot be reached. */
export function real_path_of(path: string): string | undefined {
  return unless_failed(() => realpathSync.native(path));
}

/**
 * Where an absolute path leads, even if nothing is there yet: a dangling symlink leads to its target. Every symlink on
 * the way is added to `links`. In a loop of links, the result is one of them.
 */
export function canonical(path: string, links?: string[]): string {
  const real = links ? undefined : real_path_of(path);
  if (real !== undefined) return real;
  let reached = parse(path).root;
  const names = path.slice(reached.length).replaceAll("/", sep).split(sep).filter(Boolean);
  const last_up = names.lastIndexOf("..");
  for (const [index, name] of names.entries()) {
    // No link lies under what is missing, so the rest is taken whole, however long a file has made it.
    if (index > last_up && !peek(join(reached, name))) {
      return resolve(links ? reached : (real_path_of(reached) ?? reached), names.slice(index).join(sep));
    }
    reached = follow_link(join(reached, name), links ?? []);
  }
  return reached;
}

function follow_link(entry: string, seen: string[]): string {
  if (seen.length >= MAX_LINKS || !peek(entry)?.isSymbolicLink()) return entry;
  seen.push(entry);
  const target = unless_failed(() => readlinkSync(entry));
  if (target === undefined) return entry;
  // `resolve` would cancel a ".." against the name before it, which may be a link.
  return canonical(isAbsolute(target) ? target : dirname(entry) + sep + target, seen);
}

/** The folders from `path` up to the top of the file system. */
export function* folders_from(path: string): Generator<string> {
  for (let folder = path; ; folder = dirname(folder)) {
    yield folder;
    if (dirname(folder) === folder) return;
  }
}
