import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unless_failed } from "../checks/unless-failed.ts";
import { is_within, peek } from "./paths.ts";

const NOT_ASCII = /[^\0-\x7f]/;

/**
 * An absolute path as the disk spells it. `é` is one character or two, and Linux takes those for different names, which
 * nobody can tell apart. A name below `root` that does not exist stands for the one entry that differs only in that.
 */
export function as_on_disk(root: string, path: string): string {
  if (!NOT_ASCII.test(path.slice(root.length)) || !is_within(root, path) || peek(path)) return path;
  const folder = as_on_disk(root, dirname(path));
  const name = basename(path);
  if (!NOT_ASCII.test(name) || peek(join(folder, name))) return join(folder, name);
  const alike = unless_failed(() => readdirSync(folder))?.filter((entry) => entry.normalize() === name.normalize());
  return join(folder, alike?.length === 1 ? (alike[0] as string) : name);
}
