import { join } from "node:path";
import type { Guard } from "../files/guard.ts";
import { canonical, peek } from "../files/paths.ts";
import { find_files } from "../files/search/find-files.ts";

interface FindInput {
  pattern: string;
  path?: string;
  limit?: number;
  offset?: number;
}

export async function find(guard: Guard, input: FindInput, signal?: AbortSignal): Promise<string> {
  const { limit = 200, offset = 0 } = input;
  const found = await find_files(guard, input, signal);
  if (found.length === 0) return "No files match.";
  if (offset >= found.length) return `Only ${found.length} files match, so offset ${offset} leaves none.`;
  const lines: string[] = [];
  let next = offset;
  let room = guard.limits.max_result_bytes;
  for (const path of found.slice(offset, offset + limit)) {
    room -= Buffer.byteLength(path) + 1;
    if (room < 0 && next > offset) break;
    next++;
    // Ripgrep may have been led outside by a folder that a command swapped for a symlink.
    const real = join(guard.root, path);
    if (peek(real) && canonical(real) === real) lines.push(path);
  }
  if (next < found.length)
    lines.push(`[${found.length - next} more files. Narrow the pattern, or go on with offset ${next}.]`);
  return lines.join("\n");
}
