export interface FileInfo {
  type: "file" | "directory" | "symlink" | "other";
  /** In bytes. */
  size: number;
  mode: number;
  /** In milliseconds since 1970. */
  modified_at: number;
}

export interface DirectoryEntry {
  name: string;
  type: FileInfo["type"];
}

/**
 * The project's files. A path is relative to the root, or absolute and inside it. Leaving the root or entering private
 * storage fails with `PATH_OUTSIDE_WORKSPACE`, changing a protected file with `PATH_READ_ONLY`, and a missing file with
 * `FILE_NOT_FOUND`. A hidden `.env`, or a link to one, counts as outside the root. When the system refuses a call, its
 * error is the `cause`.
 */
export interface WorkspaceFiles {
  read_text(path: string): Promise<string>;
  read_bytes(path: string): Promise<Uint8Array>;
  /** Atomic. Keeps the file's mode and creates missing folders. */
  write(path: string, content: string | Uint8Array): Promise<void>;
  /** Undefined if nothing is there. Follows a symlink unless `follow` is false. */
  stat(path: string, options?: { follow?: boolean }): Promise<FileInfo | undefined>;
  list(path: string): Promise<DirectoryEntry[]>;
  /** Files that match a glob, relative to the root, honouring `.gitignore`. */
  find(pattern: string, options?: { path?: string }): Promise<string[]>;
  make_directory(path: string): Promise<void>;
  remove(path: string, options?: { recursive?: boolean }): Promise<void>;
  move(from: string, to: string): Promise<void>;
}

/** The rest of what a shell that runs on `WorkspaceFiles` needs, under the same guards. */
export interface PosixFiles extends WorkspaceFiles {
  append(path: string, content: Uint8Array): Promise<void>;
  symlink(target: string, path: string): Promise<void>;
  read_link(path: string): Promise<string>;
  real_path(path: string): Promise<string>;
  set_mode(path: string, mode: number): Promise<void>;
  set_modified(path: string, modified_at: number): Promise<void>;
}

/** Canonical absolute paths of files or folders, which need not exist yet. */
export interface PathPolicy {
  /** Cannot be read or written: private storage, and a `.env` that holds a secret. A root inside one is exempt. */
  readonly hidden: readonly string[];
  /**
   * What the host or the user will later execute. For git, that is the hooks (`core.hooksPath`, Husky's scripts and the
   * targets of linked hooks too), the config with the files it includes, `commondir` and a worktree's `.git` file.
   * These cannot be changed, and no folder above one can be renamed or removed. A symlink that leads to one is listed
   * too, and stands for the link itself: never mount through it.
   */
  readonly read_only: readonly string[];
  /**
   * Git's folders outside the root, which git needs to write in a worktree or in a repository's subfolder. A `.git`
   * file opens such a folder only if the folder names this work tree in return.
   */
  readonly git_folders: readonly string[];
  /** The top of the work tree, when the root is a subfolder of a repository. */
  readonly work_tree?: string;
  /** The `.git` files of other work trees, for git to read. Without them `git worktree prune` takes those for deleted. */
  readonly work_tree_pointers?: readonly string[];
}
