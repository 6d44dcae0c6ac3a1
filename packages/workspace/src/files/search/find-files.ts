import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { FindInput } from "../../protocol/tool-inputs.ts";
import type { Guard } from "../guard.ts";
import { in_folder } from "../pinned.ts";
import { decoded } from "../text.ts";
import { type Found, in_path_order } from "./path-order.ts";
import { in_scope, ripgrep, type Scope, search_scope } from "./ripgrep.ts";

/** From about this many files on, one listing of their folder is quicker than asking for each. */
const WORTH_LISTING = 8;

export interface FileQuery extends FindInput {
  is_visible?: Scope["is_visible"];
}

/** The files that match a glob, from the root and in order. */
export async function find_files(
  guard: Guard,
  query: FileQuery,
  signal?: AbortSignal,
): Promise<{ files: string[]; has_more: boolean }> {
  const { pattern, path, offset = 0, limit = Number.POSITIVE_INFINITY } = query;
  const scope = { ...search_scope(guard, path, pattern), is_visible: query.is_visible };

  async function* search(order: string[], signal: AbortSignal | undefined): AsyncGenerator<Found[]> {
    for await (const chunk of ripgrep(guard, ["--files", ...order, ...scope.args], "\0", signal)) {
      const paths = chunk.toString("latin1", 2, chunk.length - 1).split("\0./");
      yield await in_scope(
        scope,
        paths.map((path) => ({ path })),
      );
    }
  }

  const files: string[] = [];
  for await (const batch of in_path_order(search, offset + limit + 1, signal)) {
    for (const { path } of batch) files.push(decoded(path));
    if (files.length > offset + limit) break;
  }
  return { files: existing_files(guard, files.slice(offset, offset + limit)), has_more: files.length > offset + limit };
}

/** Keeps the files that are in the project. Ripgrep may have followed a folder that a command swapped for a symlink. */
function existing_files(guard: Guard, files: string[]): string[] {
  const present = new Set<string>();
  for (const [folder, in_this_folder] of Map.groupBy(files, dirname)) {
    try {
      in_folder(join(guard.root, folder), (pinned) => {
        const listed = new Set(in_this_folder.length < WORTH_LISTING ? [] : readdirSync(pinned));
        for (const file of in_this_folder) {
          const name = basename(file);
          // A name that is not UTF-8 is listed alike, and yet no tool could open it.
          if ((listed.has(name) && !name.includes("\uFFFD")) || existsSync(`${pinned}/${name}`)) present.add(file);
        }
      });
    } catch {
      // The folder has gone, and its files with it.
    }
  }
  return files.filter((file) => present.has(file));
}
