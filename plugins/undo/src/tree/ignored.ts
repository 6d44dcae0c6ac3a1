import { closeSync, fstatSync, readFileSync } from "node:fs";
import ignore, { type Ignore } from "ignore";
import { MIB } from "../options.ts";
import { git_folder_of } from "./git.ts";
import { child_of, type Place, parent_of, to_text, unless_failed } from "./paths.ts";

/** Ignored even where no `.gitignore` says so. */
const USUAL = ["node_modules/", ".venv/", "__pycache__/"];

export type IsIgnored = (path: string, is_folder?: boolean) => boolean;

/** Judges paths by the project's `.gitignore` files, each of which it reads once. */
export function ignored_in(place: Place, more: readonly string[]): IsIgnored {
  const rules = new Map<string, Ignore | undefined>();
  const folders = new Map<string, boolean>();

  const read_rules = (folder: string) => {
    const own = unless_failed(() => read_text(place, child_of(folder, ".gitignore")));
    const text = [...(folder ? [] : [...USUAL, ...more]), own ?? ""].join("\n");
    return text ? ignore({ ignorecase: false, allowRelativePaths: true }).add(text) : undefined;
  };

  const judge = (path: string, ending: string) => {
    if (is_ignored_folder(parent_of(path))) return true;
    for (let folder = parent_of(path); ; folder = parent_of(folder)) {
      if (!rules.has(folder)) rules.set(folder, read_rules(folder));
      const verdict = rules.get(folder)?.test(to_text(path.slice(folder ? folder.length + 1 : 0)) + ending);
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
      if (!folder) return false;
    }
  };

  const is_ignored_folder = (path: string): boolean => {
    if (path && !folders.has(path)) folders.set(path, judge(path, "/"));
    return folders.get(path) ?? false;
  };

  return (path, is_folder) => !git_folder_of(path) && (is_folder ? is_ignored_folder(path) : judge(path, ""));
}

function read_text(place: Place, path: string): string {
  const fd = place.open(path);
  try {
    return fstatSync(fd).size > MIB ? "" : new TextDecoder().decode(readFileSync(fd));
  } finally {
    closeSync(fd);
  }
}
