/** What a snapshot knows of one file, link or folder. */
export interface Entry {
  kind: "file" | "link" | "folder";
  mode: number;
  /**
   * A file's chunks in the store, a link's target, or empty for a folder. Undefined if there is no copy: the file is past
   * a limit or unreadable, or the folder is not looked into.
   */
  content?: string | undefined;
  /** For git's index, a digest of what is staged. `git status` rewrites the file, but leaves this the same. */
  staged?: string | undefined;
  /** For git's index, a digest of the tree objects that it names. A commit changes these, and not what is staged. */
  trees?: string | undefined;
  ino: number;
  size: number;
  ctime: number;
  /** It had only just changed, so a further change may leave `ctime` as it is. */
  racy?: true | undefined;
  /** This version appeared while an agent was at work. */
  by_agent?: true | undefined;
}

/** Undefined stands for nothing at that path. */
export type Version = Entry | undefined;

/**
 * Why a change may not be the turn's to take back: it came between the turn's calls, while somebody else was at work, or
 * after the host was killed; or the file may have come from where undo has no copy.
 */
export const DOUBTS = ["between", "shared", "crash", "moved"] as const;
export type Doubt = (typeof DOUBTS)[number];

export interface Change {
  path: string;
  before: Version;
  after: Version;
  doubt?: Doubt | undefined;
}

export const has_copy = (version: Version) => version === undefined || version.content !== undefined;

export const is_untouched = (entry: Entry, now: { ino: number; size: number; ctimeMs: number }) =>
  entry.ino === now.ino && entry.size === now.size && entry.ctime === now.ctimeMs;

/** For two copies: the same bytes, or for two indexes, the same things staged. */
export const holds_same = (a: Entry, b: Entry) => (a.staged ?? a.content) === (b.staged ?? b.content);

export function is_same(a: Version, b: Version): boolean {
  if (!a || !b) return a === b;
  if (a.kind !== b.kind || a.mode !== b.mode) return false;
  if (has_copy(a) && has_copy(b)) return holds_same(a, b) && a.trees === b.trees;
  return is_untouched(a, { ...b, ctimeMs: b.ctime });
}
