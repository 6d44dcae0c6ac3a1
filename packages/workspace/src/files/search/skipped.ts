// What ripgrep's listing leaves out: links, and ignored files.
import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as next_turn } from "node:timers/promises";
import { unless_failed } from "../../checks/unless-failed.ts";
import type { Guard } from "../guard.ts";
import { peek } from "../paths.ts";
import { in_folder } from "../pinned.ts";
import type { FileQuery } from "./find-files.ts";
import { search_scope } from "./ripgrep.ts";

export interface Skipped {
  path: string;
  /** A `link` leads to a file in the Workspace, and a `dead_link` to none. */
  kind: "ignored" | "link" | "dead_link" | "folder_link";
}

const MAX_ENTRIES = 20_000;
const ENTRIES_AT_ONCE = 1000;

/**
 * Walks the query's folder, nearest first, through a bounded number of entries. `has_found` says that ripgrep listed
 * something. Then only links are looked for, and for a glob only in the folder itself.
 */
export async function* skipped_files(
  guard: Guard,
  { pattern, path = ".", is_visible }: FileQuery,
  has_found: boolean,
  signal?: AbortSignal,
): AsyncGenerator<Skipped> {
  const { includes } = search_scope(guard, path, pattern);
  const named = pattern.normalize().split("/");
  const descends = (name: string) =>
    named.includes(name) || !has_found || (name !== "node_modules" && !/[*?[{]/.test(named.at(-1) ?? ""));
  const is_readable = (path: string) => unless_failed(() => guard.readable(path, false)) !== undefined;
  const kind_of = (entry: Dirent, path: string): Skipped["kind"] | false => {
    if (!entry.isSymbolicLink()) return !has_found && entry.isFile() && includes(path) && "ignored";
    const leads_on = named.slice(0, -1).includes(entry.name);
    if (!leads_on && !includes(path)) return false;
    const target = unless_failed(() => peek(guard.readable(path)));
    if (target?.isDirectory()) return !has_found && "folder_link";
    return target?.isFile() ? includes(path) && "link" : !has_found && "dead_link";
  };

  const folders = [guard.readable(path)];
  let count = 0;
  for (const folder of folders) {
    const entries = unless_failed(() => in_folder(folder, (pinned) => readdirSync(pinned, { withFileTypes: true })));
    const prefix = folder === guard.root ? "" : `${guard.relative(folder)}/`;
    for (const entry of entries ?? []) {
      if (++count > MAX_ENTRIES) return;
      if (count % ENTRIES_AT_ONCE === 0) await next_turn(undefined, { signal });
      if (entry.name === ".git" || entry.name.includes("\uFFFD")) continue;
      if (entry.isDirectory() && descends(entry.name)) folders.push(join(folder, entry.name));
      const path = prefix + entry.name;
      const kind = kind_of(entry, path);
      if (kind && is_readable(path) && (!is_visible || (await is_visible(path)))) yield { path, kind };
    }
  }
}
