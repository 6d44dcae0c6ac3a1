import { existsSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { read_git_file } from "../policy/git-config.ts";
import type { Repository } from "../policy/repository.ts";
import type { ProjectPlace } from "../protocol/workspace.ts";

/** Marks a project twice: by its folder, which a rename keeps, and by its history, which a copy keeps too. */
export function locate(root: string, repository: Repository | undefined): ProjectPlace {
  return { path: root, mark: `${folder_mark(root)}|${history_mark(root, repository)}` };
}

export function has_moved(before: ProjectPlace, now: ProjectPlace): boolean {
  const [old_folder, old_history] = before.mark?.split("|") ?? [];
  const [folder, history] = now.mark?.split("|") ?? [];
  if (folder && folder === old_folder) return true;
  // While the original is still there, a copy is a second project.
  return Boolean(history) && history === old_history && !existsSync(before.path);
}

/** Inode numbers are reused, so without a birth time one says nothing. */
function folder_mark(root: string): string {
  const { dev, ino, birthtimeNs } = statSync(root, { bigint: true });
  return birthtimeNs > 0n ? `${dev}:${ino}:${birthtimeNs}` : "";
}

/**
 * The commit and time of the first entry in HEAD's reflog. Unlike the root commit it differs between two clones of one
 * template, and reading it needs no git process.
 */
function history_mark(root: string, repository: Repository | undefined): string {
  if (!repository) return "";
  const first = /^\w+ (\w+) [^\n>]*> (\d+)/.exec(read_git_file(join(repository.git_dir, "logs", "HEAD")));
  return first ? `${first[1]}:${first[2]}:${encodeURIComponent(relative(repository.top, root))}` : "";
}
