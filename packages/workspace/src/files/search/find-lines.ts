import type { GrepInput } from "../../protocol/tool-inputs.ts";
import type { Guard } from "../guard.ts";
import { in_path_order } from "./path-order.ts";
import { in_scope, ripgrep, type Scope } from "./ripgrep.ts";

/** Ripgrep prints at least this many bytes of a longer line. */
export const PREVIEW_BYTES = 300;

/** `path NUL line:column:offset:text` for a match, and `path NUL line-offset-text` for a line beside one. */
const RECORD = /([^\0]*)\0(\d+)(?::(\d+):|-)(\d+)[:-]([^\n]*)\n/g;

type LineQuery = Pick<GrepInput, "query" | "literal" | "ignore_case" | "context" | "files_only">;

/** `path` and `preview` have one character for each byte. */
export interface FoundLine {
  path: string;
  line: number;
  /** The byte of the line where the match starts, from 1. Zero for a line of context. */
  column: number;
  /** Where the line starts in the file's text. */
  position: number;
  preview: string;
}

/** Batches of matching lines and their context, in path order. The caller stops at `wanted` matches. */
export function find_lines(guard: Guard, scope: Scope, query: LineQuery, wanted: number, signal?: AbortSignal) {
  const args = [
    ...["--with-filename", "--no-heading", "--column", "--byte-offset", "--no-context-separator", "--crlf"],
    ...[`--max-columns=${PREVIEW_BYTES}`, "--max-columns-preview", "--no-mmap", "--line-buffered"],
    `--max-count=${query.files_only ? 1 : wanted}`,
    `--context=${query.files_only ? 0 : (query.context ?? 0)}`,
    query.literal ? "--fixed-strings" : "--engine=auto",
    query.ignore_case ? "--ignore-case" : "--case-sensitive",
    `--regexp=${query.query}`,
    ...scope.args,
  ];
  const search = (order: string[], signal?: AbortSignal) =>
    parse(ripgrep(guard, [...order, ...args], "\n", signal), scope);
  return scope.is_file ? search([], signal) : in_path_order(search, wanted * (1 + 2 * (query.context ?? 0)), signal);
}

async function* parse(chunks: AsyncIterable<Buffer>, scope: Scope): AsyncGenerator<FoundLine[]> {
  let rest = "";
  for await (const chunk of chunks) {
    const text = rest + chunk.toString("latin1");
    // What follows the last record is a notice about a binary file, or the start of a name that holds a newline.
    const end = text.indexOf("\n", text.lastIndexOf("\0") >>> 0) + 1;
    rest = text.slice(end);
    const lines: FoundLine[] = [];
    for (const [, printed = "", line, column = 0, position, preview = ""] of text.slice(0, end).matchAll(RECORD)) {
      const path = printed.slice(printed.lastIndexOf("\n./") + 3);
      lines.push({ path, line: Number(line), column: Number(column), position: Number(position), preview });
    }
    yield await in_scope(scope, lines);
  }
}
