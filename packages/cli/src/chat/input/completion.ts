import { basename } from "node:path";
import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from "@earendil-works/pi-tui";
import { usage_of } from "../../talk/commands.ts";
import { one_line, plain } from "../../terminal/text.ts";
import type { Described } from "../commands.ts";

const MAX_ITEMS = 50;
/** How long the list of files is cached. */
const FRESH_MS = 5000;
const MENTION = /(?<=^|[\s(])@(?:"[^"]*|[^\s"]*)$/;

export interface Sources {
  commands(): Described[];
  files(): Promise<string[]>;
}

/** Completes `/command` at the start of the text, and `@file` anywhere. Tab alone completes a path. */
export function completion({ commands, files }: Sources): AutocompleteProvider {
  let listing: { at: number; paths: Promise<string[]> } | undefined;
  const paths = () => {
    if (!listing || Date.now() - listing.at > FRESH_MS)
      listing = {
        at: Date.now(),
        paths: files().then(
          (all) => all.filter(can_be_typed),
          () => [],
        ),
      };
    return listing.paths;
  };
  return {
    async getSuggestions(lines, row, column, { force }) {
      const before = lines[row]?.slice(0, column) ?? "";
      if (lines.length === 1 && /^\/\S*$/.test(before))
        return { prefix: before, items: commands_for(before, commands()) };
      const prefix = MENTION.exec(before)?.[0] ?? (force ? /\S+$/.exec(before)?.[0] : undefined);
      if (prefix === undefined) return null;
      const mark = prefix.startsWith("@") ? "@" : "";
      const found = best_files(await paths(), prefix.replace(/^@"?/, ""));
      return {
        prefix,
        items: found.map((path) => ({ label: path, value: mark + (/\s/.test(path) ? `"${path}"` : path) })),
      };
    },
    applyCompletion(lines, row, column, { value }, prefix) {
      const line = lines[row] ?? "";
      const start = `${line.slice(0, column - prefix.length)}${value} `;
      return {
        lines: lines.with(row, start + line.slice(column).trimStart()),
        cursorLine: row,
        cursorCol: start.length,
      };
    },
  };
}

/** Enter runs the chosen one, so a name must start as the text does: `/usr` is not a way to spell `/user-settings`. */
function commands_for(typed: string, commands: Described[]): AutocompleteItem[] {
  return commands
    .filter(({ name }) => `/${name}`.startsWith(typed))
    .map((each) => ({ value: `/${each.name}`, label: usage_of(each), description: one_line(each.description, 200) }));
}

const can_be_typed = (path: string) => plain(path) === path && !/[\n\t"]/.test(path);

/** Paths with the text in their name, then in their folder, the shortest first. Failing that, paths with its letters. */
function best_files(paths: string[], query: string): string[] {
  const text = query.toLowerCase();
  const holding = paths.filter((path) => path.toLowerCase().includes(text));
  if (holding.length === 0) return fuzzyFilter(paths, query, (path) => path).slice(0, MAX_ITEMS);
  const ranked = holding.map((path) => ({
    path,
    rank: path.length + (basename(path).toLowerCase().includes(text) ? 0 : 1e4),
  }));
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_ITEMS)
    .map(({ path }) => path);
}
