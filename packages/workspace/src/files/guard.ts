import { closeSync, constants } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import type { Policy } from "../policy/policy.ts";
import { DowncityError } from "../protocol/errors.ts";
import { file_error } from "./errors.ts";
import type { WorkspaceLimits } from "./limits.ts";
import { canonical, is_within, may_be_within, peek } from "./paths.ts";
import { type OpenFile, open_file } from "./pinned.ts";
import { as_on_disk } from "./spelling.ts";

/** Git's executable settings, known by name so that they cannot be planted before a repository exists. */
const GIT_SETTING =
  /(^|\/)\.git($|(\/modules\/.+|\/worktrees\/[^/]+)?\/((config|config\.worktree|commondir|gitdir)$|hooks($|\/)))/is;
const IN_GIT = /(^|\/)\.git\//i;
const MAX_PATH_LENGTH = 4096;

/** Turns the paths that callers give into canonical ones, or refuses them. */
export class Guard {
  readonly root: string;
  readonly policy: Policy;
  readonly limits: WorkspaceLimits;
  /** The root as callers name it. For the sandbox's temp folder, that is not where it lies. */
  readonly #named_root: string;

  constructor(root: string, policy: Policy, limits: WorkspaceLimits, named_root = root) {
    this.#named_root = named_root;
    this.root = root;
    this.policy = policy;
    this.limits = limits;
  }

  /** A canonical path as results show it: from the root, with forward slashes. */
  relative(real: string): string {
    return relative(this.root, real).replaceAll(sep, "/");
  }

  /** See `WorkspaceLike.names_of`. */
  names_of(path: string): string[] {
    const absolute = resolve(this.root, path);
    const stored = as_on_disk(this.root, absolute);
    const names = [...(is_within(this.root, absolute) ? [absolute, stored] : []), canonical(stored)];
    return [...new Set(names)].map((name) => this.relative(name) || ".");
  }

  /** What is hidden under the root. Private storage that holds the root hides nothing in it. */
  hidden(): string[] {
    return this.policy.hidden().filter((path) => may_be_within(this.root, path));
  }

  /** With `follow` false, a symlink at the end of the path stands for itself. */
  readable(path: string, follow = true): string {
    if (typeof path !== "string" || path.includes("\0") || path.length > MAX_PATH_LENGTH) {
      throw new DowncityError("INVALID_PATH", `A path is text of up to ${MAX_PATH_LENGTH} characters, with no NUL.`);
    }
    const named = resolve(this.root, path);
    const given = is_within(this.root, named) ? named : resolve(this.root, relative(this.#named_root, named));
    const absolute = as_on_disk(this.root, given);
    const real = follow ? canonical(absolute) : join(canonical(dirname(absolute)), basename(absolute));
    // Whoever writes `~/x` means the home folder. A new folder named `~` would invite `rm -r ~`.
    const means_home = path.startsWith("~/") && !peek(join(this.root, "~"));
    if (means_home || !is_within(this.root, real)) {
      throw new DowncityError(
        "PATH_OUTSIDE_WORKSPACE",
        `${path} leads outside the Workspace. Use a path inside ${this.#named_root}.`,
      );
    }
    if (is_within(this.root, absolute)) this.policy.notice(absolute);
    this.policy.notice(real);
    if (this.hidden().some((hidden) => may_be_within(hidden, real))) throw hidden_error(path);
    return real;
  }

  writable(path: string, follow = true): string {
    const real = this.readable(path, follow);
    const is_protected =
      GIT_SETTING.test(this.relative(real)) || this.policy.protected_near(real).some((it) => may_be_within(it, real));
    if (is_protected) throw read_only_error(path, "is");
    return real;
  }

  /** For removing, renaming or linking an entry, which changes what every path under it means. */
  replaceable(path: string): string {
    const real = this.writable(path, false);
    if (real === this.root) throw new DowncityError("PATH_READ_ONLY", "The root cannot be moved or removed.");
    if (this.hidden().some((hidden) => may_be_within(real, hidden))) throw hidden_error(path);
    const kept = this.policy.protected_around(real);
    if (kept.some((it) => may_be_within(real, it))) throw read_only_error(path, "holds a file that is");
    return real;
  }

  /** For the new name of a moved entry or a link, which could bring a whole prepared folder into `.git`. */
  destination(path: string): string {
    const real = this.replaceable(path);
    if (IN_GIT.test(this.relative(real))) throw read_only_error(path, "is");
    return real;
  }

  /** Opens a checked path. The caller closes it. */
  open(real: string, shown: string, flags: number = constants.O_RDONLY): OpenFile {
    this.policy.notice(real);
    const file = open_file(real, flags, shown);
    if (!this.policy.is_secret(file.stats)) return file;
    closeSync(file.fd);
    throw hidden_error(shown);
  }

  /** Opens the file at a caller's path, calls `use` with it, and closes it. */
  async reading<T>(path: string, use: (file: OpenFile) => T | Promise<T>): Promise<T> {
    try {
      using file = this.open(this.readable(path), path);
      return await use(file);
    } catch (error) {
      throw file_error(error, path);
    }
  }
}

function hidden_error(path: string): DowncityError {
  return new DowncityError(
    "PATH_OUTSIDE_WORKSPACE",
    `${path} is kept out of the Workspace: it holds a secret or Downcity's private storage. Only the user can read or change it.`,
  );
}

function read_only_error(path: string, verb: string): DowncityError {
  return new DowncityError(
    "PATH_READ_ONLY",
    `${path} ${verb} read-only, because git or the host runs it outside the sandbox. Ask the user to make this change.`,
  );
}
