import { isUtf8 } from "node:buffer";
import type { Guard } from "../files/guard.ts";
import { decode_text, encoding_of, is_binary } from "../files/text.ts";
import { DowncityError } from "../protocol/errors.ts";
import type { WriteInput } from "../protocol/tool-inputs.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { change_file, type Seen } from "./change.ts";
import { unified_diff } from "./diff.ts";
import { restore_masks } from "./restore-masks.ts";

export async function write(guard: Guard, input: WriteInput, context: WorkspaceToolContext) {
  const path = input.file_path;
  const { file_path, before, after } = await change_file(guard, context, "write", path, (file = Buffer.of(), seen) => {
    const old_text = decode_text(file);
    const text = restore_masks(input.content, guard.policy.secrets.masks(), path, (part) => old_text.includes(part));
    const is_text = encoding_of(file) !== "utf-8" || !is_binary(file);
    const content = is_text ? encode_like(file, with_line_ends_of(old_text, text), path) : Buffer.from(text);
    if (seen !== "current" && file.length > 0 && !content.equals(file)) throw not_seen(path, seen);
    return content;
  });
  const diff =
    before && is_binary(before)
      ? `Binary files a/${file_path} and b/${file_path} differ\n`
      : unified_diff(file_path, before, after, Math.ceil(guard.limits.max_result_bytes / 5));
  return { file_path, created: !before, bytes: after.length, diff };
}

function not_seen(path: string, seen: Seen): DowncityError {
  const fault = seen === "never" ? "exists, and you have not read it" : "has changed since you read it";
  return new DowncityError("FILE_NOT_READ", `${path} ${fault}, so it was not overwritten. Read it, and then write it.`);
}

/** `read` shows no CRs, so a line that stays keeps its ending, and a new one ends as most do. Given CRs are kept. */
function with_line_ends_of(old_text: string, text: string): string {
  if (!old_text.includes("\r\n") || text.includes("\r\n")) return text;
  const old_lines = old_text.split("\n").slice(0, -1);
  const usual = old_lines.filter((line) => line.endsWith("\r")).length * 2 >= old_lines.length ? "\r" : "";
  const unused = Map.groupBy(old_lines.reverse(), (line) => line.replace(/\r$/, ""));
  const lines = text.split("\n");
  const last = lines.pop();
  return [...lines.map((line) => unused.get(line)?.pop() ?? line + usual), last].join("\n");
}

/** In the encoding of `file`, and with its byte order mark. */
function encode_like(file: Buffer, text: string, path: string): Buffer {
  const encoding = encoding_of(file);
  const marked = text.startsWith("\uFEFF") ? text : `\uFEFF${text}`;
  if (encoding === "utf-16le") return Buffer.from(marked, "utf16le");
  if (encoding === "utf-16be") return Buffer.from(marked, "utf16le").swap16();
  if (isUtf8(file)) return Buffer.from(file.toString("utf8", 0, 3) === "\uFEFF" ? marked : text);
  const remedy = "Use edit, which keeps them, or convert the file to UTF-8 first.";
  throw new DowncityError(
    "EDIT_ENCODING",
    `${path} is not UTF-8, so writing it whole would lose its letters. ${remedy}`,
  );
}
