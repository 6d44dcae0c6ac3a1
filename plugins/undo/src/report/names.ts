import { fence_for } from "@downcity/plugin-api";
import { git_folder_of } from "../tree/git.ts";
import { OUTER_GIT, parent_of, to_text } from "../tree/paths.ts";

const MAX_LISTED = 20;

const GIT_PARTS: [RegExp, string][] = [
  [/^\/refs\/heads\/(.+)/s, "branch $1"],
  [/^\/refs\/tags\/(.+)/s, "tag $1"],
  [/^\/(logs\/)?refs\/stash$/, "stashes"],
  [/^\/packed-refs$/, "branches and tags"],
  [/^(\/worktrees\/[^/]+)?\/HEAD$/, "HEAD"],
  [/^(\/worktrees\/[^/]+)?\/index$/, "staged changes"],
  [/^\/(config|hooks\/.+)$/s, "$1"],
];

/** Text on one line, in quotes if it holds what could pass for something else. */
export const quoted = (text: string) => (/^[^\p{C}\s"`<>\\]+$/u.test(text) ? text : JSON.stringify(text));

/** A Markdown code block. */
export function fenced(text: string, language = ""): string {
  const fence = fence_for(text);
  return `${fence}${language}\n${text}\n${fence}`;
}

/** A line for each path, and one for each repository, with its files named as what they mean to the user. */
export function lines_for(paths: Iterable<string>, label: (path: string) => string = () => ""): string[] {
  const by_folder = Map.groupBy([...paths].sort(), git_folder_of);
  const files = by_folder.get(undefined) ?? [];
  const lines = files.slice(0, MAX_LISTED).map((path) => label(path) + quoted(to_text(path)));
  if (files.length > MAX_LISTED) lines.push(`and ${files.length - MAX_LISTED} more`);
  for (const [folder, inside] of by_folder) {
    if (folder === undefined) continue;
    const where = folder === OUTER_GIT || !parent_of(folder) ? "" : ` in ${quoted(to_text(parent_of(folder)))}`;
    const parts = [...new Set(inside.flatMap((path) => part_of(to_text(path.slice(folder.length)))))];
    const listed = parts.length > MAX_LISTED ? [...parts.slice(0, MAX_LISTED), "and more"] : parts;
    lines.push(`git${where}: ${listed.join(", ") || "the repository"}`);
  }
  return lines;
}

function part_of(path: string): string[] {
  const [pattern, name = ""] = GIT_PARTS.find(([each]) => each.test(path)) ?? [];
  return pattern && !path.endsWith(".sample") ? [path.replace(pattern, name).replace(/\p{C}/gu, "?")] : [];
}
