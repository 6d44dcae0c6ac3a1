import { basename, dirname, join } from "node:path";
import { canonical, is_within, peek } from "../files/paths.ts";
import { entries_of } from "./folder-index.ts";
import { config_path, read_configs, shared_configs } from "./git-config.ts";
import { repository_at } from "./repository.ts";
import type { Watch } from "./tracked.ts";

/** The hooks of githooks(5) that run in a work tree. */
const HOOK_NAMES = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
  commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-auto-gc post-rewrite post-index-change
  reference-transaction sendemail-validate`.split(/\s+/);

/** Every path that decides what git runs for the repository at `top`, and every symlink on the way to one. */
export function git_settings(top: string, watch: Watch): string[] {
  const repository = repository_at(top, watch);
  if (!repository) return [];
  const paths: string[] = [];

  const protect = (path: string, what: "content" | "identity" = "content") => {
    const links: string[] = [];
    const real = canonical(path, links);
    for (const link of links) watch(link);
    watch(real, what);
    paths.push(real, ...links);
    return real;
  };

  const children = (folder: string) => {
    watch(folder);
    return entries_of(folder).flatMap((entry) => (entry.isDirectory() ? [join(folder, entry.name)] : []));
  };

  const protect_hooks = (folder: string) => {
    if (is_within(canonical(folder), top)) {
      for (const name of HOOK_NAMES) protect(join(folder, name), "identity");
      return;
    }
    const real = protect(folder);
    for (const entry of entries_of(real)) if (entry.isSymbolicLink()) protect(join(real, entry.name), "identity");
    // Husky's hooks, in .husky/_, only start the scripts one level up.
    if (basename(folder) === "_") protect_hooks(dirname(folder));
  };

  const protect_configs = (files: string[]) => {
    for (const [key, value] of read_configs(files, protect)) {
      if (key === "core.hookspath" && value) protect_hooks(config_path(top, value));
      if (key === "core.fsmonitor" && value.includes("/")) protect(config_path(top, value), "identity");
    }
  };

  const protect_git_dir = (git_dir: string, is_own: boolean) => {
    protect_hooks(join(git_dir, "hooks"));
    const configs = [join(git_dir, "config")];
    for (const folder of [git_dir, ...children(join(git_dir, "worktrees"))]) {
      configs.push(join(folder, "config.worktree"));
      protect(join(folder, "commondir"));
      if (folder !== git_dir) protect(join(folder, "gitdir"));
      protect_submodules(join(folder, "modules"));
    }
    // A submodule's hooksPath is relative to its own work tree, and is found from there.
    if (is_own) protect_configs([...shared_configs(), ...configs]);
    else read_configs(configs, protect);
  };

  const protect_submodules = (folder: string) => {
    for (const child of children(folder)) {
      if (peek(join(child, "HEAD"))) protect_git_dir(child, false);
      else protect_submodules(child);
    }
  };

  const dot_git = join(top, ".git");
  if (peek(dot_git)?.isSymbolicLink()) paths.push(dot_git);
  if (peek(canonical(dot_git))?.isFile()) protect(dot_git);
  protect(join(repository.git_dir, "commondir"));
  protect_configs([join(repository.git_dir, "config.worktree")]);
  protect_git_dir(repository.common_dir, true);
  return paths;
}
