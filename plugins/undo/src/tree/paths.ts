// A path here starts at the project's root and has one character for each byte, since a name need not be UTF-8.
import * as fs from "node:fs";
import { relative, sep } from "node:path";
import type { PathPolicy } from "@downcity/plugin-api";

/** Stands for git's folder where that lies outside the project, as for a worktree or a repository's subfolder. */
export const OUTER_GIT = "../.git";
/** A restored file has this name until it is whole. */
export const DRAFT = ".downcity-undo.tmp";

const IS_LINUX = process.platform === "linux";
const O_PATH = 0o10000000;
const NOT_ASCII = /[\x80-\xff]/;

export const from_text = (text: string) => Buffer.from(text).toString("latin1");
export const to_text = (path: string) => Buffer.from(path, "latin1").toString();
export const for_system = (path: string) => (NOT_ASCII.test(path) ? Buffer.from(path, "latin1") : path);

export const child_of = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);
export const parent_of = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const name_of = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const is_within = (folder: string, path: string) => path === folder || path.startsWith(`${folder}/`);

/** Where the project lies, and what in it is hidden or read-only. */
export class Place {
  readonly hidden: ReadonlySet<string>;
  readonly read_only: readonly string[];
  readonly has_outer_git: boolean;
  readonly #root: string;
  readonly #outer_git: string | undefined;

  constructor(root: string, { hidden, read_only, git_folders: [git] }: PathPolicy) {
    this.#root = from_text(root);
    this.#outer_git = git && from_text(git);
    this.has_outer_git = git !== undefined;
    const own_name = (path: string) => {
      const name = git && is_within(git, path) ? OUTER_GIT + path.slice(git.length) : relative(root, path);
      return from_text(name.replaceAll(sep, "/"));
    };
    this.hidden = new Set(hidden.map(own_name));
    this.read_only = read_only.map(own_name);
  }

  absolute(path: string): string {
    if (!is_within(OUTER_GIT, path)) return path ? `${this.#root}/${path}` : this.#root;
    if (!this.#outer_git) throw new Error("the project no longer belongs to that repository");
    return this.#outer_git + path.slice(OUTER_GIT.length);
  }

  /**
   * Gives `use` a path that leads to this very folder. A command could otherwise swap a folder above it for a link, to
   * make the host read or write outside the project. On Linux the path stays valid whatever is renamed meanwhile.
   */
  in_folder<Result>(folder: string, use: (pinned: string) => Result): Result {
    const path = this.absolute(folder);
    const fd = IS_LINUX ? fs.openSync(for_system(path), O_PATH | fs.constants.O_DIRECTORY) : undefined;
    try {
      const pinned = fd === undefined ? path : `/proc/self/fd/${fd}`;
      const real = (fd === undefined ? fs.realpathSync.native : fs.readlinkSync)(for_system(pinned), "latin1");
      if (real.replaceAll(sep, "/") !== path.replaceAll(sep, "/")) throw new Error("its folder is now a link");
      return use(pinned);
    } finally {
      if (fd !== undefined) fs.closeSync(fd);
    }
  }

  /** Opens a regular file for reading, through no link. The caller closes it. */
  open(path: string): number {
    const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
    const open = (folder: string) =>
      fs.openSync(for_system(`${folder}/${name_of(path)}`), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    return this.in_folder(parent_of(path), open);
  }
}

/** The result, or undefined if the call throws, as for a file that has just been deleted. */
export function unless_failed<Result>(call: () => Result): Result | undefined {
  try {
    return call();
  } catch {
    return undefined;
  }
}
