import { isUtf8 } from "node:buffer";
import { setImmediate as next_turn } from "node:timers/promises";
import type { Guard } from "../files/guard.ts";
import { image_type } from "../files/image-type.ts";
import type { OpenFile } from "../files/pinned.ts";
import {
  character_start,
  check_size,
  count_lines,
  decode_text,
  is_binary,
  read_at,
  read_whole,
  type TextView,
  text_view,
  view_of,
} from "../files/text.ts";
import { DowncityError } from "../protocol/errors.ts";
import type { ContentResult } from "../protocol/tool.ts";
import type { ReadInput } from "../protocol/tool-inputs.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { check_reading } from "./narrowed.ts";
import { version_of } from "./versions.ts";

const NEWLINE = 10;
const SCAN_BYTES = 256 * 1024;

export async function read(guard: Guard, input: ReadInput, context: WorkspaceToolContext) {
  const { signal, seen } = context;
  const { file_path, offset, limit = 2000, column = 1 } = input;
  const { max_file_bytes, max_image_bytes, max_result_bytes } = guard.limits;
  await check_reading(guard, context, "read", file_path);
  return guard.reading<string | ContentResult>(file_path, async (file) => {
    seen?.set(guard.relative(guard.readable(file_path)), version_of(file.stats, file.fd));
    const media_type = image_type(read_at(file.fd, 0, 12));
    if (media_type) {
      const data = read_whole(file, max_image_bytes, file_path).toString("base64");
      return { type: "content", parts: [{ type: "image", data, media_type }] };
    }
    const document = await document_text(file, max_file_bytes, file_path, signal);
    const view =
      document === undefined ? text_view(file, max_file_bytes, file_path) : view_of(document.replaceAll("\0", ""));
    if (view.size === 0) return "[The file is empty.]";
    require_text(view, file_path);
    const line = offset || 1;
    const start = await line_start(view, line, file_path, signal);
    const page = { line, column, limit, max_bytes: max_result_bytes };
    return format_page(view, await column_start(view, start, page, file_path), page);
  });
}

/** The text of a PDF or a notebook. Undefined for any other file. */
async function document_text(file: OpenFile, max_bytes: number, path: string, signal?: AbortSignal) {
  const whole = () => {
    check_size(file.stats.size, max_bytes, path);
    return read_at(file.fd, 0, file.stats.size);
  };
  if (/^%PDF-\d\.\d/.test(read_at(file.fd, 0, 8).toString("latin1")))
    return (await import("./documents/pdf.ts")).pdf_text(whole(), path, signal);
  if (/\.ipynb$/i.test(path)) return (await import("./documents/notebook.ts")).notebook_text(decode_text(whole()));
}

export function require_text(view: TextView, path: string): void {
  if (!is_binary(view.read(0, 8000))) return;
  throw new DowncityError(
    "BINARY_FILE",
    `${path} is binary (${view.size} bytes), or UTF-16 with no byte order mark. Inspect or convert it with a command.`,
  );
}

async function line_start(view: TextView, line: number, path: string, signal?: AbortSignal): Promise<number> {
  let lines = 1;
  let start = 0;
  for (let position = 0; lines < line && position < view.size; position += SCAN_BYTES) {
    if (position > 0) await next_turn(undefined, { signal });
    const { count, end } = count_lines(view.read(position, SCAN_BYTES), line - lines);
    lines += count;
    if (count > 0) start = position + end;
  }
  if (lines === line && start < view.size) return start;
  const last = start < view.size ? lines : lines - 1;
  throw new DowncityError("OFFSET_PAST_END", `${path} ends at line ${last}, before offset ${line}.`);
}

interface Page {
  line: number;
  column: number;
  limit: number;
  max_bytes: number;
}

async function column_start(view: TextView, start: number, { line, column }: Page, path: string): Promise<number> {
  const target = start + column - 1;
  for (let position = start; position < target; position += SCAN_BYTES) {
    if (position > start) await next_turn();
    if (target >= view.size || view.read(position, Math.min(SCAN_BYTES, target - position)).includes(NEWLINE)) {
      throw new DowncityError("OFFSET_PAST_END", `Line ${line} of ${path} ends before column ${column}.`);
    }
  }
  return target;
}

function format_page(view: TextView, start: number, { line, column, limit, max_bytes }: Page): string {
  // Four bytes more than fit, so that a line cut off by this read never passes for a whole one.
  const bytes = view.read(start, max_bytes + 4);
  const is_utf8 = isUtf8(bytes.subarray(0, character_start(bytes, max_bytes)));
  // A stray byte is shown as a character of three.
  const budget = is_utf8 ? max_bytes : Math.ceil(max_bytes / 3);
  let end = 0;
  let shown = 0;
  for (let numbers = 0; shown < limit && end < bytes.length; shown++) {
    const next = bytes.indexOf(NEWLINE, end) + 1 || bytes.length;
    numbers += shown === 0 ? 0 : String(line + shown).length + 1;
    if (next + numbers > budget) break;
    end = next;
  }
  if (shown === 0) end = character_start(bytes, budget) || budget;

  const text = bytes.toString("utf8", 0, end);
  const has_crlf = text.includes("\r\n");
  const lines = text.split(has_crlf ? /\r?\n/ : "\n", shown || 1);
  let result = "";
  for (let index = 0; index < lines.length; index++) result += `${index ? "\n" : ""}${line + index}\t${lines[index]}`;

  if (has_crlf) result += "\n[Lines end in CRLF.]";
  if (!is_utf8) result += "\n[The file is not UTF-8: \uFFFD stands for bytes in another encoding.]";
  const left = view.size - start - end;
  if (left <= 0) return result;
  const next = shown === 0 ? `offset ${line} and column ${column + end}` : `offset ${line + shown}`;
  return `${result}\n[${left} more bytes. Read on with ${next}.]`;
}
