import type { Guard } from "../guard.ts";
import { ripgrep, search_scope } from "./ripgrep.ts";

/** The files that match a glob, from the root and in order. */
export async function find_files(
  guard: Guard,
  { pattern, path }: { pattern: string; path?: string | undefined },
  signal?: AbortSignal,
): Promise<string[]> {
  const scope = search_scope(guard, path, pattern);
  const found: string[] = [];
  for await (const chunk of ripgrep(guard, ["--files", ...scope.args], "\0", signal)) {
    for (const printed of chunk.toString("utf8", 0, chunk.length - 1).split("\0")) {
      const file = printed.slice(2);
      if (scope.includes(file)) found.push(file);
    }
  }
  return found.sort();
}
