import { constants, readFileSync, readSync } from "node:fs";
import { DowncityError } from "../protocol/errors.ts";
import { type OpenFile, open_file } from "./pinned.ts";

const NEWLINE = 10;

/** A file's text as UTF-8 without a byte order mark, read in pieces. */
export interface TextView {
  size: number;
  /** The bytes are only valid until the next call. */
  read(position: number, length: number): Buffer;
}

/** The encoding that a byte order mark declares. */
export function encoding_of(bytes: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  return bytes[0] === 0xfe && bytes[1] === 0xff ? "utf-16be" : "utf-8";
}

export function decode_text(bytes: Uint8Array): string {
  return new TextDecoder(encoding_of(bytes)).decode(bytes);
}

/** Git's test: a zero byte near the start. */
export function is_binary(bytes: Uint8Array): boolean {
  return bytes.subarray(0, 8000).includes(0);
}

export function read_at(fd: number, position: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, readSync(fd, buffer, 0, length, position));
}

export function check_size(size: number, max_bytes: number, shown: string): void {
  if (size <= max_bytes) return;
  throw new DowncityError(
    "FILE_TOO_LARGE",
    `${shown} has ${size} bytes, over the limit of ${max_bytes}. Use a smaller file, or a command that streams it.`,
  );
}

export function read_whole(file: OpenFile, max_bytes: number, shown: string): Buffer {
  check_size(file.stats.size, max_bytes, shown);
  return readFileSync(file.fd);
}

/** Reads the file at a canonical path. A command may have left anything there, such as a pipe. */
export function read_file(path: string, max_bytes: number): Buffer {
  using file = open_file(path, constants.O_RDONLY);
  return read_whole(file, max_bytes, path);
}

export const read_settings = (path: string) => decode_text(read_file(path, 4 * 1024 * 1024));

export function view_of(text: string): TextView {
  const bytes = Buffer.from(text);
  return { size: bytes.length, read: (position, length) => bytes.subarray(position, position + length) };
}

export function text_view(file: OpenFile, max_bytes: number, shown: string): TextView {
  const start = read_at(file.fd, 0, 3);
  if (encoding_of(start) !== "utf-8") return view_of(decode_text(read_whole(file, max_bytes, shown)));
  const mark = start.toString() === "\uFEFF" ? 3 : 0;
  const size = file.stats.size - mark;
  let scratch = Buffer.of();
  return {
    size,
    read(position, length) {
      const wanted = Math.max(0, Math.min(length, size - position));
      if (scratch.length < wanted) scratch = Buffer.allocUnsafe(wanted);
      return scratch.subarray(0, readSync(file.fd, scratch, 0, wanted, position + mark));
    },
  };
}

/** Counts line feeds, up to `most`. `end` is the index after the last one counted. */
export function count_lines(bytes: Buffer, most = Number.POSITIVE_INFINITY): { count: number; end: number } {
  let count = 0;
  let end = 0;
  for (let at = bytes.indexOf(NEWLINE); at !== -1 && count < most; at = bytes.indexOf(NEWLINE, end)) {
    count++;
    end = at + 1;
  }
  return { count, end };
}

/** The nearest index at or before `index` that does not split a UTF-8 character. */
export function character_start(bytes: Uint8Array, index: number): number {
  let start = index;
  while (start > 0 && index - start < 3 && ((bytes[start] ?? 0) & 0xc0) === 0x80) start--;
  return start;
}

/** Decodes UTF-8 that was read as Latin-1, with one character for each byte. */
export function decoded(bytes: string): string {
  return /[\x80-\xff]/.test(bytes) ? Buffer.from(bytes, "latin1").toString() : bytes;
}
