import { hash } from "node:crypto";
import { readlinkSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { unless_failed } from "../../checks/unless-failed.ts";
import { canonical, is_within, peek } from "../../files/paths.ts";
import { at_entry } from "../../files/pinned.ts";
import { entries_of } from "../../policy/folder-index.ts";
import { filter_git_config, parse_git_config, read_git_file } from "../../policy/git-config.ts";
import { repository_at } from "../../policy/repository.ts";
import { path_and_parents } from "./paths.ts";

/** Git settings that name no program and no other file. */
const INERT_SETTINGS = new Set(
  Object.entries({
    core: "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks autocrlf eol safecrlf quotepath sparsecheckout sparsecheckoutcone",
    extensions: "objectformat refstorage worktreeconfig partialclone relativeworktrees",
    remote: "url pushurl fetch push tagopt prune mirror promisor partialclonefilter pushdefault gh-resolved",
    branch: "remote pushremote merge rebase description vscode-merge-base",
    submodule: "url active branch",
    user: "name email",
    init: "defaultbranch",
    pull: "rebase ff",
    push: "default autosetupremote",
    fetch: "prune",
    commit: "gpgsign",
    gc: "auto",
    index: "sparse",
    lfs: "repositoryformatversion access locksverify",
  }).flatMap(([section, keys]) => keys.split(" ").map((key) => `${section}.${key}`)),
);

/** The protected paths as they were before an enclosure started. It is plain JSON, so that it can outlast a crash. */
export interface Baseline {
  since: number;
  /** Of each protected file and folder that existed. */
  identities: string[];
  /** What commands may not create. */
  absent: string[];
  /** Protected links, and their targets. */
  links: Record<string, string>;
  /** Digests of the settings in each git config. */
  settings: Record<string, string[]>;
  /** Git's files that no mount covers, and the hooks among them, each with a digest of its content. */
  unmounted?: Record<string, string>;
}

export function take_baseline(read_only: readonly string[], unmounted: readonly string[]): Baseline {
  const baseline: Baseline = { since: Date.now(), identities: [], absent: [], links: {}, settings: {} };
  for (const path of read_only) {
    const target = link_target(path);
    if (target !== undefined) baseline.links[path] = target;
    if (peek(path)) baseline.identities.push(identity_of(path));
    else baseline.absent.push(path);
    if (is_config(path)) baseline.settings[path] = digests_of(read_git_file(path));
  }
  baseline.unmounted = Object.fromEntries(unmounted.flatMap(with_hooks).map((path) => [path, content_of(path)]));
  return baseline;
}

/** The paths that no mount can protect, because they were missing or were links, and that have changed. */
export function changed_paths({ absent, links }: Baseline): string[] {
  return [...absent.filter(peek), ...Object.keys(links).filter((path) => link_target(path) !== links[path])];
}

/**
 * Sets aside what commands may have put at protected paths that were missing or were links. `until` is the last time at
 * which a command was alive. Nothing is deleted, since the change may be the user's. Returns notes for the user and the
 * model.
 */
export function revert_changed_paths(baseline: Baseline, until: number): string[] {
  // Git never adds commondir to a folder that exists, and it makes git read its config from elsewhere.
  return changed_paths(baseline)
    .filter((path) => is_by_command(baseline, until, path) || basename(path) === "commondir")
    .map((path) =>
      set_aside(path, (entry) => {
        const target = baseline.links[path];
        if (target !== undefined) symlinkSync(target, entry);
      }),
    );
}

/**
 * Sets aside git hooks and settings that had no mount: those of a new repository, and a config whose mount ended when
 * the user replaced it. `read_only` lists the protected paths as they are now.
 */
export function revert_git_settings(
  baseline: Baseline,
  until: number,
  read_only: readonly string[],
  { project, home }: { project: string; home: string },
): string[] {
  const known = new Set(baseline.identities);
  const is_suspect = (path: string) => {
    const stats = peek(path);
    if (!stats || known.has(identity_of(path))) return false;
    const born_at = stats.birthtimeMs || stats.ctimeMs;
    if (born_at >= baseline.since) return born_at <= until;
    // An older file has come with a folder that was moved, which sets that folder's change time.
    const steps = path_and_parents(path).filter(
      (step) => step === path || (step !== project && is_within(project, step)),
    );
    const moved_at = Math.max(...steps.map((step) => peek(step)?.ctimeMs ?? 0));
    return baseline.since <= moved_at && moved_at <= until;
  };
  const notes: string[] = [];
  for (const path of read_only) {
    if (basename(path) === ".git" && is_suspect(path)) {
      const repository = repository_at(dirname(path), () => {});
      const folders = repository ? [repository.git_dir, repository.common_dir] : [];
      if (folders.some((folder) => is_within(home, folder))) notes.push(set_aside(path));
    }
    // The policy lists a commondir for every git folder, whether or not there is one.
    if (basename(path) !== "commondir") continue;
    const git_dir = dirname(path);
    const is_shared = basename(dirname(git_dir)) === "worktrees";
    if (
      is_suspect(path) &&
      (!is_shared || canonical(resolve(git_dir, read_git_file(path).trim())) !== dirname(dirname(git_dir)))
    ) {
      notes.push(set_aside(path));
    }
    for (const name of ["config", "config.worktree"])
      if (is_suspect(join(git_dir, name))) notes.push(...revert_config(baseline, join(git_dir, name), project));
    const hooks = join(git_dir, "hooks");
    if (!is_suspect(hooks)) continue;
    if (peek(hooks)?.isSymbolicLink()) notes.push(set_aside(hooks));
    for (const hook of with_hooks(hooks).slice(1)) if (is_suspect(hook)) notes.push(set_aside(hook));
  }
  return notes;
}

/**
 * Sets aside changes to a path in `baseline.unmounted`. A change made while no command was alive joins the baseline.
 */
export function revert_unmounted(baseline: Baseline, until: number, path: string, project: string): string[] {
  const contents = baseline.unmounted ?? {};
  return with_hooks(path).flatMap((file) => {
    const content = content_of(file);
    if (!peek(file) || content === contents[file]) return [];
    if (is_by_command(baseline, until, file)) {
      return is_config(path) ? revert_config(baseline, file, project) : [set_aside(file)];
    }
    contents[file] = content;
    if (is_config(path)) baseline.settings[file] = digests_of(read_git_file(file));
    return [];
  });
}

/**
 * Removes from a git config the new settings that could run a program. If commands could write the user's own config,
 * new addresses of remotes are removed too, since the user's next push could go there.
 */
export function revert_config(baseline: Baseline, path: string, project: string): string[] {
  const text = read_git_file(path);
  const allowed = new Set(baseline.settings[path]);
  const is_open = baseline.unmounted?.[path] !== undefined;
  const kept = filter_git_config(text, (key, value) => {
    if (key === "core.worktree" && is_within(project, canonical(resolve(dirname(path), value)))) return true;
    const is_address = key.endsWith("url") || (/(remote|pushdefault)$/.test(key) && /[/:]/.test(value));
    return allowed.has(digest_of(key, value)) || (INERT_SETTINGS.has(key) && !(is_open && is_address));
  });
  baseline.settings[path] = [...allowed.union(new Set(digests_of(kept)))];
  // A file that cannot be read here may still be read by git.
  if (kept === text && peek(path)?.isFile() && (text !== "" || peek(path)?.size === 0)) return [];
  return [set_aside(path, (entry) => writeFileSync(entry, kept, { flag: "wx" }))];
}

export function is_config(path: string): boolean {
  return /^config(\.worktree)?$/.test(basename(path));
}

/** The path, and if it is a folder, its hooks. Git runs none with a dot in its name, such as a sample. */
export function with_hooks(path: string): string[] {
  const entries = peek(path)?.isDirectory() ? entries_of(path) : [];
  return [path, ...entries.flatMap(({ name }) => (name.includes(".") ? [] : join(path, name)))];
}

function is_by_command({ since }: Baseline, until: number, path: string): boolean {
  const changed_at = peek(path)?.ctimeMs ?? Number.NaN;
  return Date.now() <= until || (since <= changed_at && changed_at <= until);
}

function content_of(path: string): string {
  const stats = peek(path);
  if (stats?.isDirectory()) return "folder";
  return hash("sha256", `${stats?.size} ${stats?.isFile() ? read_git_file(path) : `link ${link_target(path)}`}`);
}

function digests_of(config: string): string[] {
  return parse_git_config(config).map(([key, value]) => digest_of(key, value));
}

function set_aside(path: string, replace?: (entry: string) => void): string {
  // A link on the way would lead the host out of the project.
  const moved = path_and_parents(path).findLast((step) => peek(step)?.isSymbolicLink()) ?? path;
  const suffix = `.refused-${Date.now()}`;
  const cause = `${path} is read-only to commands, because git or the host runs it, but changed while one was running`;
  try {
    if (peek(moved)) at_entry(moved, (entry) => renameSync(entry, entry + suffix));
    if (replace && moved === path) at_entry(path, replace);
    return `${cause}. That version is now ${basename(moved)}${suffix}. If it is the user's own, the user can move it back.`;
  } catch (error) {
    return `${cause}, and could not be put back: ${(error as Error).message}`;
  }
}

function digest_of(key: string, value: string): string {
  return hash("sha256", `${key}\0${value}`);
}

function link_target(path: string): string | undefined {
  return peek(path)?.isSymbolicLink() ? unless_failed(() => readlinkSync(path)) : undefined;
}

/** File systems reuse inode numbers at once, so the number alone does not tell a file from its replacement. */
export function identity_of(path: string): string {
  const stats = peek(path);
  if (!stats) return "";
  return `${stats.dev}:${stats.ino}:${stats.isDirectory() ? "" : stats.birthtimeMs}`;
}
