import { hash } from "node:crypto";
import type { Stats } from "node:fs";
import type { OpenFile } from "../files/pinned.ts";
import { read_at } from "../files/text.ts";

/** A larger file is known by its size and time, so that reading one page of it stays cheap. */
const MAX_HASHED_BYTES = 1 << 20;

/** Text that changes when the file does. */
export function version_of({ fd, stats }: OpenFile): string {
  return version_from(stats, () => read_at(fd, 0, stats.size));
}

export function version_from({ size, mtimeMs }: Stats, content: () => Uint8Array): string {
  return size > MAX_HASHED_BYTES ? `${size}:${mtimeMs}` : hash("sha256", content(), "base64url").slice(0, 16);
}
