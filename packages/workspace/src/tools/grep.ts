import { closeSync } from "node:fs";
import { join } from "node:path";
import type { Guard } from "../files/guard.ts";
import type { OpenFile } from "../files/pinned.ts";
import { type FoundLine, find_lines, PREVIEW_BYTES } from "../files/search/find-lines.ts";
import { search_scope } from "../files/search/ripgrep.ts";
import { character_start, decoded, type TextView, text_view } from "../files/text.ts";
import { DowncityError } from "../protocol/errors.ts";
import type { GrepInput } from "../protocol/tool-inputs.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { refuse_if_narrowed, visible_files } from "./narrowed.ts";
import { require_text } from "./read.ts";

const MAX_QUERY_LENGTH = 10_000;

export async function grep(guard: Guard, input: GrepInput, call: WorkspaceToolContext): Promise<string> {
  refuse_if_narrowed(guard, call, "grep", ["find", "list", "read_text", "read_bytes"]);
  const { query, path = ".", limit = 100, offset = 0, context = 0 } = input;
  if (query.length > MAX_QUERY_LENGTH || /[\0\n]/.test(query)) {
    throw new DowncityError(
      "INVALID_PATTERN",
      `A query is one line of up to ${MAX_QUERY_LENGTH} characters, with no NUL.`,
    );
  }
  const scope = { ...search_scope(guard, path, input.glob), is_visible: visible_files(guard, call, "grep") };
  if (scope.is_file)
    await guard.reading(path, (file) => require_text(text_view(file, guard.limits.max_file_bytes, path), path));

  const reader = new LineReader(guard);
  const shown: string[] = [];
  let room = guard.limits.max_result_bytes;
  let matches = 0;
  // Lines of context wait here for the match that they lead up to.
  let leading: { found: FoundLine; row: string }[] = [];
  let last_shown: FoundLine | undefined;
  const is_near = (a: FoundLine | undefined, b: FoundLine) => a?.path === b.path && b.line - a.line <= context;
  const size_of = (rows: string[]) => rows.reduce((size, row) => size + Buffer.byteLength(row) + 1, 0);
  try {
    for await (const batch of find_lines(guard, scope, input, offset + limit + 1, call.signal)) {
      for (const found of batch) {
        const text = reader.read(found);
        if (text === undefined) continue;
        const mark = found.column ? ":" : "-";
        const row = input.files_only ? decoded(found.path) : `${decoded(found.path)}${mark}${found.line}${mark}${text}`;
        if (!found.column) {
          if (is_near(last_shown, found)) {
            room -= size_of([row]);
            if (room >= 0) shown.push(row);
          } else leading.push({ found, row });
          continue;
        }
        const rows = [...leading.filter((it) => is_near(it.found, found)).map((it) => it.row), row];
        leading = [];
        if (++matches <= offset) continue;
        if (last_shown && (matches > offset + limit || size_of(rows) > room)) {
          return `${shown.join("\n")}\n[There are more matches. Narrow the search, or go on with offset ${matches - 1}.]`;
        }
        while (rows.length > 1 && size_of(rows) > room) rows.shift();
        room -= size_of(rows);
        shown.push(...rows);
        last_shown = found;
      }
    }
  } finally {
    reader.close();
  }
  if (shown.length > 0) return shown.join("\n");
  return matches > 0 ? `There are only ${matches} matches, so offset ${offset} leaves none.` : "No matches.";
}

/**
 * Ripgrep runs unconfined and knows nothing of hard links or swapped folders, so a line counts only once the same
 * bytes have been read through the guard.
 */
class LineReader {
  readonly #guard: Guard;
  #path: string | undefined;
  #file: OpenFile | undefined;
  #view: TextView | undefined;

  constructor(guard: Guard) {
    this.#guard = guard;
  }

  read({ path, position, column, preview }: FoundLine): string | undefined {
    if (path !== this.#path) this.#open(path);
    const expected = preview.slice(0, PREVIEW_BYTES).replace(/\r$/, "");
    const view = this.#view;
    if (view?.read(position, expected.length).toString("latin1") !== expected) return undefined;
    return preview.length <= PREVIEW_BYTES ? decoded(expected) : excerpt(view, position, column);
  }

  close(): void {
    if (this.#file) closeSync(this.#file.fd);
    this.#file = this.#view = undefined;
  }

  #open(path: string): void {
    this.close();
    this.#path = path;
    try {
      this.#file = this.#guard.open(join(this.#guard.root, decoded(path)), path);
      this.#view = text_view(this.#file, this.#guard.limits.max_file_bytes, path);
    } catch {
      // Hidden, or gone since ripgrep saw it.
    }
  }
}

/** The part of a long line around its match, with the column that `read` takes. */
function excerpt(view: TextView, position: number, column: number): string {
  const skipped = column > PREVIEW_BYTES / 2 ? column - PREVIEW_BYTES / 3 : 0;
  const bytes = view.read(position + skipped, PREVIEW_BYTES + 4);
  const start = skipped && character_start(bytes, 3);
  const [text = "", more] = bytes.toString("utf8", start, character_start(bytes, PREVIEW_BYTES)).split(/\r?\n/);
  const is_cut = more === undefined && bytes.length > PREVIEW_BYTES;
  return `${skipped ? `[from column ${skipped + start + 1}] ` : ""}${text}${is_cut ? " […]" : ""}`;
}
