import { basename, dirname, join, resolve } from "node:path";
import { user_home } from "../files/home.ts";
import { canonical, folders_from, is_within, peek } from "../files/paths.ts";
import { entries_of } from "./folder-index.ts";
import { parse_git_config, read_git_file } from "./git-config.ts";
import type { Watch } from "./tracked.ts";

export interface Repository {
  /** The top of the work tree. */
  top: string;
  git_dir: string;
  /** Differs from `git_dir` in a linked worktree. */
  common_dir: string;
}

/** The repository that the `.git` in this folder points to. Nothing checks that the repository points back. */
export function repository_at(top: string, watch: Watch): Repository | undefined {
  const dot_git = join(top, ".git");
  watch(dot_git, peek(dot_git)?.isDirectory() ? "identity" : "content");
  if (!peek(dot_git)) return undefined;
  const pointer = /^gitdir: (.+)/.exec(read_git_file(dot_git))?.[1];
  const git_dir = canonical(resolve(top, pointer ?? ".git"));
  watch(join(git_dir, "commondir"));
  return { top, git_dir, common_dir: named_in(git_dir, "commondir") };
}

/**
 * The repository that holds the root. The search ends below private storage and the home folder: a repository of
 * dotfiles is not part of every project under it.
 */
export function enclosing_repository(root: string, storage: readonly string[], watch: Watch): Repository | undefined {
  const ceilings = [canonical(user_home()), ...storage];
  for (const folder of folders_from(root)) {
    if (folder !== root && ceilings.includes(folder)) return undefined;
    const repository = repository_at(folder, watch);
    if (repository) return folder === root || peek(folder)?.uid === peek(root)?.uid ? repository : undefined;
  }
  return undefined;
}

/**
 * The folders outside the root that git must write. A command can write a `.git` file or link that names any folder, so
 * one counts only if it names this work tree in return, from a place that the command could not write.
 */
export function outside_git_folders(root: string, { top, git_dir, common_dir }: Repository): string[] {
  if (is_within(root, git_dir) || is_within(common_dir, root) || !peek(join(git_dir, "HEAD"))) return [];
  if (common_dir !== git_dir) {
    const is_listed = basename(dirname(git_dir)) === "worktrees" && dirname(dirname(git_dir)) === common_dir;
    const names_us = dirname(named_in(git_dir, "gitdir", false)) === top;
    return is_listed && names_us ? [common_dir] : [];
  }
  if (git_dir === join(top, ".git")) return [git_dir];
  const is_submodule = parse_git_config(read_git_file(join(git_dir, "config"))).some(
    ([key, value]) => key === "core.worktree" && canonical(resolve(git_dir, value)) === top,
  );
  return is_submodule ? [git_dir] : [];
}

/** The `.git` files of the repository's linked work trees. A command can name any file, so one must point back. */
export function work_tree_pointers({ common_dir }: Repository, watch: Watch): string[] {
  const list = join(common_dir, "worktrees");
  watch(list);
  return entries_of(list).flatMap(({ name }) => {
    const git_dir = join(list, name);
    watch(join(git_dir, "gitdir"));
    const pointer = named_in(git_dir, "gitdir", false);
    if (basename(pointer) !== ".git" || !peek(pointer)?.isFile()) return [];
    return repository_at(dirname(pointer), () => {})?.git_dir === git_dir ? [pointer] : [];
  });
}

/** The path that one of git's one-line files holds. */
function named_in(git_dir: string, file: string, follow = true): string {
  const path = resolve(git_dir, read_git_file(join(git_dir, file)).trim());
  return follow ? canonical(path) : join(canonical(dirname(path)), basename(path));
}
