import { hash } from "node:crypto";
import type { Stats } from "node:fs";
import { read_at } from "../files/text.ts";

/** A larger file is known by its size and time, so that reading one page of it stays cheap. */
const MAX_HASHED_BYTES = 1 << 20;

/** Text that changes when the file does. `file` is its content, or a descriptor to read that from. */
export function version_of({ size, mtimeMs }: Stats, file: Uint8Array | number): string {
  if (size > MAX_HASHED_BYTES) return `${size}:${mtimeMs}`;
  return hash("sha256", typeof file === "number" ? read_at(file, 0, size) : file, "base64url").slice(0, 16);
}
