import { isAscii, isUtf8 } from "node:buffer";
import { check_size, decoded, encoding_of, is_binary } from "../files/text.ts";
import { DowncityError } from "../protocol/errors.ts";
import type { Edit } from "../protocol/tool-inputs.ts";
import { find_text, type Span } from "./find-text.ts";

// The file is worked on as a string with one character for each byte, so that what is not replaced keeps its bytes
// whatever its encoding.
const as_bytes = (text: string) => Buffer.from(text).toString("latin1");
const with_lf = (text: string) => text.replaceAll("\r\n", "\n");

/**
 * Applies each edit to the result of the one before. No edit matches a part of one of `secrets`, as the model sees
 * none.
 */
export function apply_edits(file: Buffer, edits: Edit[], path: string, max_bytes: number, secrets: string[]) {
  if (encoding_of(file) !== "utf-8" || is_binary(file)) {
    throw new DowncityError("BINARY_FILE", `${path} is UTF-16 or binary. Convert it to UTF-8 before editing it.`);
  }
  const is_utf8 = isUtf8(file);
  let content = file.toString("latin1");
  let replacements = 0;
  for (const [index, edit] of edits.entries()) {
    const failure = (cause: string) =>
      `${edits.length > 1 ? `Edit ${index + 1} of ${edits.length}: ` : ""}${cause} ${path} was not changed.`;
    const spans = spans_to_replace(content, edit, secrets.map(as_bytes), failure);
    // In GBK and Shift JIS, a byte that looks like ASCII can be the second half of a character.
    const splits_character = ([start]: Span) => content.charCodeAt(start - 1) > 127 && content.charCodeAt(start) > 63;
    if (!is_utf8 && (!isAscii(Buffer.from(edit.new_text)) || spans.some(splits_character))) {
      throw new DowncityError(
        "EDIT_ENCODING",
        failure(
          "The file is not UTF-8, so only ASCII text apart from other characters can be edited safely. Convert it first.",
        ),
      );
    }
    const growth = spans.length * (Buffer.byteLength(edit.new_text) - Buffer.byteLength(edit.old_text));
    check_size(content.length + growth, max_bytes, `After the edit, ${path}`);
    content = replace_spans(content, spans, edit);
    replacements += spans.length;
  }
  return { content: Buffer.from(content, "latin1"), replacements };
}

function spans_to_replace(content: string, edit: Edit, secrets: string[], failure: (cause: string) => string): Span[] {
  if (edit.old_text === "") {
    throw new DowncityError(
      "EDIT_NO_MATCH",
      failure(
        "old_text is empty. To insert, give a nearby line and repeat it in new_text; to start afresh, use write.",
      ),
    );
  }
  const disjoint = edit.replace_all ?? false;
  const limit = disjoint || secrets.length > 0 ? Number.POSITIVE_INFINITY : 11;
  const in_secret = positions_in_secrets(content, secrets);
  const spans = find_text(content, as_bytes(edit.old_text), { disjoint, limit }).filter(
    ([start, end]) => !in_secret.has(start) && !in_secret.has(end),
  );
  if (spans.length === 0) {
    throw new DowncityError(
      "EDIT_NO_MATCH",
      failure(`old_text was not found. ${hint(decoded(with_lf(content)), edit)}`),
    );
  }
  if (spans.length > 1 && !edit.replace_all) {
    const times = spans.length > 10 ? "more than 10" : spans.length;
    const lines = spans.slice(0, 10).map(([start]) => line_at(content, start));
    throw new DowncityError(
      "EDIT_AMBIGUOUS",
      failure(`old_text occurs ${times} times, at lines ${lines.join(", ")}. Add lines around it, or set replace_all.`),
    );
  }
  return spans;
}

/** The positions that lie between two bytes of a secret. */
function positions_in_secrets(content: string, secrets: string[]): Set<number> {
  const in_secret = new Set<number>();
  for (const secret of secrets) {
    for (let at = content.indexOf(secret); at !== -1; at = content.indexOf(secret, at + 1)) {
      for (let offset = 1; offset < secret.length; offset++) in_secret.add(at + offset);
    }
  }
  return in_secret;
}

/** New lines end as the line they go into does, unless the edit spells out CRs in order to remove them. */
function replace_spans(content: string, spans: Span[], edit: Edit): string {
  const typed = as_bytes(edit.new_text);
  const crlf = edit.old_text.includes("\r\n") ? typed : with_lf(typed).replaceAll("\n", "\r\n");
  let result = "";
  let copied = 0;
  let line_end = -1;
  const last_end = content.lastIndexOf("\n");
  for (const [start, end] of spans) {
    if (line_end < start) line_end = start > last_end ? last_end : content.indexOf("\n", start);
    result += content.slice(copied, start) + (content[line_end - 1] === "\r" ? crlf : typed);
    copied = end;
  }
  return result + content.slice(copied);
}

function line_at(text: string, position: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < position; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** Shows the model what the file really has at the place it most likely meant. */
function hint(text: string, { old_text }: Edit): string {
  const wanted = with_lf(old_text)
    .split("\n")
    .filter((line) => line.trim());
  if (wanted.length > 0 && wanted.every((line) => /^\d+\t/.test(line)))
    return "Leave out the line numbers that read adds.";
  if (old_text.includes("\uFFFD"))
    return "The file is not UTF-8, and \uFFFD only stands for its bytes: edit around them.";
  if (text === "") return "The file is empty: use write.";
  if (text.includes("\r") && !text.includes("\n"))
    return "Its lines end in CR alone, so old_text needs \\r between lines.";
  const loose = (line: string) => line.replace(/\s+/g, "").replace(/["'‘’“”]/g, '"');
  const lines = text.split("\n");
  const loose_lines = lines.map(loose);
  const longest = wanted.toSorted((a, b) => b.trim().length - a.trim().length).slice(0, 5);
  for (const anchor of longest) {
    const needle = loose(anchor);
    const found = loose_lines.findIndex((line) => line.includes(needle));
    if (found === -1) continue;
    const first = Math.max(0, found - wanted.indexOf(anchor));
    const shown = lines.slice(first, first + Math.min(wanted.length + 1, 20));
    const excerpt = shown.map((line, index) => `${first + index + 1}\t${line.slice(0, 300).toWellFormed()}`).join("\n");
    return `The nearest text is below; copy it exactly, with its spaces and quotes.\n${excerpt}\n`;
  }
  return "Read the file again, and copy the text exactly.";
}
