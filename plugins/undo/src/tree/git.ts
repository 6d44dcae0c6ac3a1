// What undo knows of git's folder. Git itself is never run.
import { hash } from "node:crypto";
import type { Entry } from "./entry.ts";

const inside = (pattern: string) => new RegExp(`(^|/)\\.git/(modules/.+/|worktrees/[^/]+/)?(${pattern})$`, "is");

/** Objects never change, and commits that were made since may need them. */
export const OBJECT = inside("(lfs/)?objects(/.*)?");
export const INDEX = inside("index");
/** A lock belongs to a running git. One that came back would block the repository. */
export const LOCK = inside(".*\\.lock");
/**
 * The files that decide which programs git runs. The Workspace protects the same ones, but `policy()` names only those
 * of repositories that exist, and undo must also know them in one that it brings back.
 */
export const SETTING = inside("config|config\\.worktree|commondir|gitdir|hooks(/.*)?");
/** The sandbox creates these, empty, in order to protect them. */
export const PLACEHOLDER = inside("config\\.worktree|hooks");
/** Notes that git rewrites in passing. A conflict in one is not worth telling. */
export const BOOKKEEPING = inside("logs/(?!refs/stash$).*|ORIG_HEAD|FETCH_HEAD|COMMIT_EDITMSG|info/refs");

/** The `.git` that a path is, or lies in. */
export const git_folder_of = (path: string) => /^(.*?\/)??\.git(?=\/|$)/is.exec(path)?.[0];

const HEADER_BYTES = 12;
const STAT_BYTES = 40;
const MODE_AT = 24;
const HAS_MORE_FLAGS = 0x4000;
const NAME_LENGTH = 0xfff;

type IndexDigests = Pick<Entry, "staged" | "trees">;

/** Reads an index as gitformat-index(5) lays it out. `staged` covers the modes, objects, flags and names of its entries. */
export function digest_index(index: Buffer): IndexDigests | undefined {
  if (index.length < HEADER_BYTES || index.toString("latin1", 0, 4) !== "DIRC") return undefined;
  // The file does not say whether the repository uses SHA-1 or SHA-256.
  return digest_entries(index, 20) ?? digest_entries(index, 32);
}

function digest_entries(index: Buffer, id_bytes: number): IndexDigests | undefined {
  const is_compressed = index.readUInt32BE(4) === 4;
  const kept = Buffer.allocUnsafe(index.length);
  let [at, length] = [HEADER_BYTES, 0];
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const flags_at = at + STAT_BYTES + id_bytes;
    if (flags_at + 2 > index.length) return undefined;
    const flags = index.readUInt16BE(flags_at);
    const name_at = flags_at + (flags & HAS_MORE_FLAGS ? 4 : 2);
    // In version 4 a number, which may be 0, comes before the name.
    const end = index.indexOf(0, is_compressed ? name_at + 1 : name_at);
    if (end < 0 || (!is_compressed && Math.min(end - name_at, NAME_LENGTH) !== (flags & NAME_LENGTH))) return undefined;
    length += index.copy(kept, length, at + MODE_AT, at + MODE_AT + 4);
    length += index.copy(kept, length, at + STAT_BYTES, end + 1);
    at = is_compressed ? end + 1 : at + ((end - at + 8) & ~7);
  }
  const trees = cached_trees(index.subarray(at, -id_bytes));
  return { staged: hash("sha256", kept.subarray(0, length), "base64url"), trees: hash("sha256", trees, "base64url") };
}

/** Each extension is a name and a length, of four bytes each, and then its data. */
function cached_trees(extensions: Buffer): Buffer | string {
  for (let at = 0, end = 0; at + 8 <= extensions.length; at = end) {
    end = at + 8 + extensions.readUInt32BE(at + 4);
    if (extensions.toString("latin1", at, at + 4) === "TREE") return extensions.subarray(at, end);
  }
  return "";
}
