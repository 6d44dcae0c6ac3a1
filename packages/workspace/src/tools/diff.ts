import { structuredPatch } from "diff/lib/patch/create.js";
import { character_start, count_lines } from "../files/text.ts";

const CONTEXT = 3;
const NEWLINE = 10;
/** Finding the shortest diff takes quadratic time. Past this many changed lines, the block is shown as replaced. */
const MAX_EDIT_LENGTH = 400;
const BLOCK = 1024;

/** A unified diff of at most about `max_bytes`, whose cost follows the size of the change, not of the file. */
export function unified_diff(path: string, before: Buffer | undefined, after: Buffer, max_bytes: number): string {
  const old = before ?? Buffer.of();
  if (old.equals(after)) return "";
  const [start, tail] = unchanged_ends(old, after);
  const old_text = old.toString("utf8", start, old.length - tail);
  const new_text = after.toString("utf8", start, after.length - tail);
  const patch = structuredPatch("", "", old_text, new_text, "", "", {
    context: CONTEXT,
    maxEditLength: MAX_EDIT_LENGTH,
  });

  const skipped = count_lines(old.subarray(0, start)).count;
  const range = (first: number, lines: number) => `${skipped + first - (lines === 0 ? 1 : 0)},${lines}`;
  let diff = `--- ${before ? `a/${path}` : "/dev/null"}\n+++ b/${path}\n`;
  for (const hunk of patch?.hunks ?? [whole_block(old_text, new_text)]) {
    diff += `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n`;
    diff += `${hunk.lines.join("\n")}\n`;
  }
  return cut(diff, max_bytes);
}

/** How many bytes at the start and at the end are whole unchanged lines, beyond those needed as context. */
function unchanged_ends(old: Buffer, now: Buffer): [number, number] {
  const shortest = Math.min(old.length, now.length);
  const same = (old_at: number, now_at: number) =>
    old.compare(now, now_at, now_at + BLOCK, old_at, old_at + BLOCK) === 0;
  let head = 0;
  while (head + BLOCK <= shortest && same(head, head)) head += BLOCK;
  while (head < shortest && old[head] === now[head]) head++;
  let tail = 0;
  while (head + tail + BLOCK <= shortest && same(old.length - tail - BLOCK, now.length - tail - BLOCK)) tail += BLOCK;
  while (head + tail < shortest && old[old.length - 1 - tail] === now[now.length - 1 - tail]) tail++;

  let start = head;
  let end = old.length - tail;
  for (let line = 0; line <= CONTEXT; line++) {
    start = start > 0 ? old.lastIndexOf(NEWLINE, start - 1) : -1;
    end = old.indexOf(NEWLINE, end) + 1 || old.length;
  }
  return [start + 1, old.length - end];
}

function whole_block(old_text: string, new_text: string) {
  const side = (sign: string, text: string) => {
    const lines = text.split("\n").map((line) => sign + line);
    if (lines.at(-1) === sign) return { count: lines.length - 1, lines: lines.slice(0, -1) };
    return { count: lines.length, lines: [...lines, "\\ No newline at end of file"] };
  };
  const [old, now] = [side("-", old_text), side("+", new_text)];
  return { oldStart: 1, oldLines: old.count, newStart: 1, newLines: now.count, lines: old.lines.concat(now.lines) };
}

function cut(diff: string, max_bytes: number): string {
  const size = Buffer.byteLength(diff);
  if (size <= max_bytes) return diff;
  const bytes = Buffer.from(diff.slice(0, max_bytes + 1));
  const end = character_start(bytes, max_bytes);
  return `${bytes.toString("utf8", 0, end)}\n[The change was made in full; ${size - end} more bytes of diff are not shown.]\n`;
}
