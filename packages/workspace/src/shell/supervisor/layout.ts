import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { user_home } from "../../files/home.ts";
import { is_within, peek, real_path_of } from "../../files/paths.ts";
import { DowncityError } from "../../protocol/errors.ts";
import type { PathPolicy } from "../../protocol/files.ts";
import type { SandboxContext } from "../../protocol/sandbox.ts";
import type { Env } from "../../protocol/tool.ts";
import type { Grants } from "./grants.ts";
import { git_files, path_and_parents } from "./paths.ts";

/** Where `Scratch.shared` appears inside. */
export const SHARED_PATH = "/.downcity";

/** `source`, on the host, appears at `path`. Without one, `path` is an empty folder that cannot be written. */
export interface Mount {
  readonly path: string;
  readonly source?: string;
  readonly writable: boolean;
}

export interface Layout {
  /** A folder comes before what lies in it. */
  readonly mounts: readonly Mount[];
  /** What commands could read but for a mount, whether or not it exists yet. */
  readonly hidden: readonly string[];
  /** What commands could write but for a mount, whether or not it exists yet. */
  readonly read_only: readonly string[];
  /** Those of `read_only` that get no mount. The supervisor watches them instead. */
  readonly unmounted?: readonly string[];
  /** Variables that lead commands to the stand-ins among the mounts. */
  readonly env?: Env | undefined;
}

export interface StandIns {
  readonly mounts: readonly Mount[];
  readonly env: Env;
}

export interface SystemPaths {
  /** The host's programs. They give way to everything that is hidden. */
  readonly read: readonly string[];
  readonly hidden: readonly string[];
  /** From `stand_ins`. A folder that commands may write on the host is never replaced. */
  readonly stand_ins?: StandIns;
}

/** Bubblewrap's time grows with the square of its mounts, and it takes no more than 3,000. */
const MOST_MOUNTED_GIT_FOLDERS = 32;
const TEMP_FOLDERS = ["/tmp", "/var/tmp"];
const PROJECT_DOTFILES = new Set([".git", ".gitignore", ".gitattributes", ".gitmodules"]);

/** Turns the policy into mounts, for any sandbox that shows the host's folders at their own paths. */
export function plan_layout(
  context: SandboxContext,
  { policy, scratch }: { policy: PathPolicy; scratch: Record<"root" | "temp" | "shared" | "empty", string> },
  grants: Grants,
  system: SystemPaths = { read: [], hidden: [] },
): Layout {
  const { workspace_path, home_path } = context;
  if (workspace_path === "/") {
    throw new DowncityError("SANDBOX_UNAVAILABLE", "A project at / cannot be confined. Choose a folder below it.");
  }
  const home = real_path_of(user_home()) ?? user_home();
  const mounts = new Map<string, Mount>();
  const cover = (path: string) => mounts.get(path_and_parents(path).find((step) => mounts.has(step)) ?? "");
  const from_host = (mount: Mount | undefined) => mount !== undefined && mount.source === mount.path;
  const bind = (path: string, writable: boolean) => mounts.set(path, { path, source: path, writable });
  const widen = (paths: readonly string[], writable: boolean) => {
    for (const path of outermost_first(paths)) {
      const above = cover(path);
      if (peek(path) && !(from_host(above) && (above?.writable || !writable))) bind(path, writable);
    }
  };
  const outside = (folders: readonly string[]) => (path: string) => !folders.some((folder) => is_within(folder, path));
  // A mount point cannot be renamed or removed, so nothing can be carried off with a folder above it.
  const pin_folders_above = (path: string) => {
    for (const folder of path_and_parents(path).slice(1).reverse()) {
      const above = cover(folder);
      if (from_host(above) && above?.writable && peek(folder)?.isDirectory()) bind(folder, true);
    }
  };

  // A repository of dotfiles would open the whole home folder to any project under it.
  const in_repository = !policy.work_tree || !is_within(policy.work_tree, home);
  const work_tree = in_repository && policy.work_tree ? [policy.work_tree] : [];
  for (const path of TEMP_FOLDERS) mounts.set(path, { path, source: scratch.temp, writable: true });
  mounts.set(SHARED_PATH, { path: SHARED_PATH, source: scratch.shared, writable: false });
  const programs = system.read.filter(outside(policy.hidden));
  widen(programs, false);
  if (from_host(cover(home))) mounts.set(home, { path: home, writable: false });
  widen([workspace_path, ...grants.write], true);
  widen(in_repository ? policy.git_folders.filter(outside(policy.hidden)) : [], true);
  const pointers = (policy.work_tree_pointers ?? []).filter(outside(policy.hidden));
  widen([...programs, ...work_tree, ...pointers, ...grants.read], false);

  const hidden: string[] = [];
  const wanted = [...grants.read, ...grants.write];
  const dotfiles = is_within(workspace_path, home) ? dotfiles_of(home) : [];
  const secrets = [...system.hidden, ...dotfiles].filter(outside(wanted));
  for (const path of outermost_first([...policy.hidden, ...secrets, scratch.root])) {
    if (!from_host(cover(path)) || path === workspace_path) continue;
    const stats = peek(path);
    hidden.push(path);
    pin_folders_above(path);
    if (stats?.isDirectory()) mounts.set(path, { path, writable: false });
    else if (stats && !stats.isSymbolicLink()) mounts.set(path, { path, source: scratch.empty, writable: false });
    // What lies in a hidden folder and is meant to be seen, such as a Group's own project.
    const is_below = (inner: string) => inner !== path && is_within(path, inner);
    widen([workspace_path, ...grants.write].filter(is_below), true);
    widen(grants.read.filter(is_below), false);
  }
  bind(home_path, true);

  for (const stand_in of system.stand_ins?.mounts ?? []) {
    const above = cover(stand_in.path);
    // In a read-only folder of the host's, no mount point can be made.
    if (!from_host(above) || (!above?.writable && peek(stand_in.path))) mounts.set(stand_in.path, stand_in);
  }

  const unmounted = past_mount_limit(policy.read_only, workspace_path);
  const read_only = outermost_first(policy.read_only).filter((path) => {
    for (const inner of grants.write) if (inner !== path && is_within(path, inner)) mounts.delete(inner);
    const above = cover(path);
    if (!from_host(above) || !above?.writable) return false;
    if (unmounted.has(path)) return true;
    pin_folders_above(path);
    if (peek(path)?.isSymbolicLink() === false) bind(path, false);
    return true;
  });

  // Otherwise a write beside a project under /tmp would seem to work, and land in the sandbox's own temp folder.
  for (const path of [...mounts.keys()]) {
    const top = path_and_parents(path).find((step) => TEMP_FOLDERS.includes(dirname(step)));
    if (top && !from_host(mounts.get(dirname(top))) && !mounts.has(top))
      mounts.set(top, { path: top, writable: false });
  }
  return {
    mounts: outermost_first([...mounts.keys()]).flatMap((path) => mounts.get(path) ?? []),
    hidden,
    read_only,
    unmounted: read_only.filter((path) => unmounted.has(path)),
    env: system.stand_ins?.env,
  };
}

/** Git's files in all but the shallowest of the project's nested repositories, worktrees and submodules. */
function past_mount_limit(read_only: readonly string[], root: string): Set<string> {
  const is_nested = (folder: string) => is_within(root, folder) && folder !== root && folder !== join(root, ".git");
  const files = [...git_files(read_only)];
  const folders = new Set(outermost_first(files.map(dirname).filter(is_nested)).slice(MOST_MOUNTED_GIT_FOLDERS));
  return new Set(files.filter((path) => folders.has(dirname(path))));
}

/** The same view of the host, in which only the folders in `writable` can be changed. */
export function read_only_layout({ mounts, hidden, env }: Layout, writable: readonly string[]): Layout {
  const limit = (mount: Mount) => (writable.includes(mount.source ?? "") ? mount : { ...mount, writable: false });
  return { mounts: mounts.map(limit), hidden, read_only: [], env };
}

/** Where a home folder keeps credentials and start-up scripts. */
function dotfiles_of(home: string): string[] {
  if (!peek(home)) return [];
  const names = readdirSync(home).filter((name) => name.startsWith(".") && !PROJECT_DOTFILES.has(name));
  return names.flatMap((name) => real_path_of(join(home, name)) ?? []).filter((path) => is_within(home, path));
}

function outermost_first(paths: readonly string[]): string[] {
  return [...new Set(paths)].sort((a, b) => a.length - b.length);
}
