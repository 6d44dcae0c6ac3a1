import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { unless_failed } from "../checks/unless-failed.ts";
import { entries_of } from "../policy/folder-index.ts";
import { parse_git_config, read_git_file } from "../policy/git-config.ts";
import type { Repository } from "../policy/repository.ts";
import type { ProjectPlace } from "../protocol/workspace.ts";

/** How many of the names in a project's top folder its mark holds. */
const SAMPLED_NAMES = 16;
/** The search for a moved folder covers what is up to two levels below each of three parents, and this many folders. */
const SEARCH = { parents: 3, depth: 2, folders: 2000 };

/**
 * A project's path and its `mark`, a fingerprint of four parts: the folder's inode, which survives a rename; git's history,
 * which survives a copy too; the remote, which survives a fresh clone; and the file names, for a project without git.
 */
export function locate(root: string, repository: Repository | undefined): ProjectPlace {
  const folder = folder_mark(root);
  const names = name_marks(root).slice(0, SAMPLED_NAMES).join(",");
  const mark = [folder, history_mark(root, repository), remote_mark(repository), names].join("|");
  return { path: root, mark, ...(folder && { folder }) };
}

export function has_moved(before: ProjectPlace, now: ProjectPlace): boolean {
  const [old, { folder, history }] = [read_mark(before), read_mark(now)];
  if (folder && folder === old.folder) return true;
  // While the original is still there, a copy is a second project.
  return Boolean(history) && history === old.history && !existsSync(before.path);
}

/**
 * Whether the project that was at `before.path` is no longer there. A new folder at that path proves nothing, since
 * a restore, a fresh clone and another host's mount each give one.
 */
export async function has_left(before: ProjectPlace, now: ProjectPlace, repository?: Repository): Promise<boolean> {
  if (before.path !== now.path) return !existsSync(before.path);
  const [old, { folder, history, remote }] = [read_mark(before), read_mark(now)];
  const without_device = (mark: string) => mark.replace(/^\d+:/, "");
  if (folder && without_device(folder) === without_device(old.folder)) return false;
  if (remote && remote === old.remote) return false;
  const on_same_device = old.folder !== "" && old.folder.split(":")[0] === folder.split(":")[0];
  if (on_same_device && is_near(old.folder, now.path)) return true;
  // A mark of format 1 has no remote, and without it a shallow clone would pass for another project.
  if (old.names === undefined) return false;
  if (old.history && repository) {
    return old.history !== history && !(await has_commit(repository, old.history.split(":")[0]));
  }
  if (old.remote && remote) return true;
  const [sampled, names] = [old.names.split(",").filter(Boolean), new Set(name_marks(now.path))];
  const kept = sampled.filter((name) => names.has(name)).length;
  // A repository may have been restored without its `.git`.
  if (old.history) return kept <= sampled.length / 2;
  return on_same_device && sampled.length > 0 && names.size > 0 && kept === 0;
}

function read_mark({ mark = "" }: ProjectPlace) {
  const [folder = "", history = "", remote = "", names] = mark.split("|");
  return { folder, history, remote, names };
}

/** Identifies a folder by its inode and birth time. Empty without a birth time, since inode numbers are reused. */
function folder_mark(path: string): string {
  const { dev, ino, birthtimeNs } = statSync(path, { bigint: true });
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

/** The first remote's host and path. The scheme and the credentials, which CI changes for each job, are left out. */
function remote_mark(repository: Repository | undefined): string {
  const config = repository ? parse_git_config(read_git_file(join(repository.common_dir, "config"))) : [];
  const url = config.find(([key]) => key === "remote.url")?.[1];
  const address = url?.replace(/^(\w+:\/\/)?([^/]*@)?|(\.git)?\/*$/g, "").replace(":", "/");
  return address ? hash("sha256", address).slice(0, 16) : "";
}

/** Leaves out hidden names and Downcity's config, which any project may have. */
function name_marks(root: string): string[] {
  const names = entries_of(root).flatMap(({ name }) => (/^(\.|downcity\.config\.)/.test(name) ? [] : name));
  return names.sort().map((name) => hash("sha256", name).slice(0, 6));
}

/** Whether the folder with this mark lies near `path`. Hidden folders, such as a trash can, do not count. */
function is_near(mark: string, path: string): boolean {
  const seen = new Set([path]);
  const has_mark = (folder: string) => unless_failed(() => folder_mark(folder)) === mark;
  const search = (parent: string, depth: number): boolean => {
    const folders = entries_of(parent)
      .filter((entry) => entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name))
      .map(({ name }) => join(parent, name))
      .filter((folder) => !seen.has(folder))
      .slice(0, SEARCH.folders - seen.size);
    for (const folder of folders) seen.add(folder);
    if (folders.some(has_mark)) return true;
    return depth > 1 && folders.some((folder) => seen.size < SEARCH.folders && search(folder, depth - 1));
  };
  for (let up = 0, parent = dirname(path); up < SEARCH.parents; up++, parent = dirname(parent)) {
    if (search(parent, SEARCH.depth)) return true;
  }
  return false;
}

/** Whether the repository has this commit. True also if git cannot be run. Git is not allowed to fetch it. */
function has_commit(repository: Repository, commit = ""): Promise<boolean> {
  if (!/^[0-9a-f]+$/.test(commit)) return Promise.resolve(false);
  const args = [`--git-dir=${repository.git_dir}`, "-c", "core.fsmonitor=false", "cat-file", "-e", commit];
  // The system's own git: a folder on the user's PATH may be one that commands can write.
  const env = { PATH: "/usr/bin:/bin:/usr/local/bin", GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" };
  return new Promise((resolve) =>
    execFile("git", args, { env, cwd: "/", timeout: 10_000 }, (error) => resolve(typeof error?.code !== "number")),
  );
}
