import { fstatSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { descriptor } from "../../files/descriptor.ts";
import { unless_missing } from "../../files/errors.ts";
import type { LogPage } from "../../protocol/storage.ts";

// A log file is UTF-8 records, each ended by a line feed. No record holds a NUL, so a NUL marks a block that a power
// loss left unwritten.
const LINE_FEED = 10;
const SMALL_READ = 8 * 1024;
const LARGE_READ = 64 * 1024;
/** Every use is synchronous, so one buffer serves all logs. */
const scratch = Buffer.allocUnsafeSlow(LARGE_READ);

export function read_records(path: string, offset: number, limit: number): LogPage | undefined {
  const fd = unless_missing(() => openSync(path, "r"));
  if (fd === undefined) return undefined;
  using _file = descriptor(fd);
  const stats = fstatSync(fd);
  return stats.isFile() ? read_page(fd, stats.size, offset, limit) : undefined;
}

function read_page(fd: number, size: number, from: number, limit: number): LogPage {
  const records: string[] = [];
  let offset = from;
  let buffer = limit < 100 ? scratch.subarray(0, SMALL_READ) : scratch;
  // Each read starts at a record, so none is pieced together from before and after a writer cut a torn tail.
  while (offset < size && records.length < limit) {
    const chunk = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, offset));
    const whole = take_records(chunk, records, limit);
    offset += whole;
    if (whole > 0) continue;
    if (chunk.length < buffer.length || offset + chunk.length >= size) break;
    buffer = Buffer.allocUnsafe(Math.min(buffer.length * 4, size - offset));
  }
  return { records, offset };
}

/** Adds the chunk's whole records until there are `limit`, and returns how many bytes they were. */
function take_records(chunk: Buffer, records: string[], limit: number): number {
  const has_hole = chunk.includes(0);
  let start = 0;
  while (records.length < limit) {
    const end = chunk.indexOf(LINE_FEED, start);
    if (end === -1) break;
    // Decoding each record apart keeps the ASCII ones at a byte a character, and lets each be freed alone.
    const record = chunk.toString("utf8", start, end);
    if (!has_hole || !record.includes("\0")) records.push(record);
    start = end + 1;
  }
  return start;
}

/** Where the last record that is whole before `position` ends. */
export function end_of_records(fd: number, position: number): number {
  const buffer = Buffer.allocUnsafe(Math.min(position, SMALL_READ));
  for (let end = position; end > 0; end -= buffer.length) {
    const start = Math.max(0, end - buffer.length);
    const found = buffer.subarray(0, readSync(fd, buffer, 0, end - start, start)).lastIndexOf(LINE_FEED);
    if (found !== -1) return start + found + 1;
  }
  return 0;
}

/** Where the first unwritten block starts, or `size` if there is none. */
export function first_hole(fd: number, size: number): number {
  const buffer = Buffer.allocUnsafe(Math.min(size, LARGE_READ));
  for (let start = 0; start < size; start += buffer.length) {
    const found = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, start)).indexOf(0);
    if (found !== -1) return start + found;
  }
  return size;
}

/** Writes the records at `end` and returns the new end. On a failure, cuts off whatever part was written. */
export function write_records(fd: number, end: number, records: readonly string[]): number {
  if (records.length === 0) return end;
  const text = records.length === 1 ? (records[0] as string) : records.join("\n");
  const bytes = text.length * 3 < scratch.length ? scratch : Buffer.allocUnsafe(Buffer.byteLength(text) + 1);
  const length = bytes.write(text) + 1;
  bytes[length - 1] = LINE_FEED;
  try {
    // A write that fills the disk comes back short; it is the next one that gives the reason.
    for (let written = 0; written < length; ) written += writeSync(fd, bytes, written, length - written, end + written);
    return end + length;
  } catch (error) {
    ftruncateSync(fd, end);
    throw error;
  }
}
