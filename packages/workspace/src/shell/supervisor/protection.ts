import { randomUUID } from "node:crypto";
import {
  type FSWatcher,
  lchownSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  watch,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { unless_failed } from "../../checks/unless-failed.ts";
import { is_within, peek } from "../../files/paths.ts";
import { at_entry } from "../../files/pinned.ts";
import { entries_of, folder_index } from "../../policy/folder-index.ts";
import { git_settings } from "../../policy/git-settings.ts";
import { tracked } from "../../policy/tracked.ts";
import type { PathPolicy } from "../../protocol/files.ts";
import type { SandboxContext } from "../../protocol/sandbox.ts";
import type { Layout } from "./layout.ts";
import { git_files } from "./paths.ts";
import { lasting_folder } from "./scratch.ts";
import {
  type Baseline,
  changed_paths,
  identity_of,
  is_config,
  revert_changed_paths,
  revert_config,
  revert_git_settings,
  revert_unmounted,
  take_baseline,
  with_hooks,
} from "./set-aside.ts";

const POLL_MS = 250;
/** A journal's file is touched at every poll while commands are alive. This allows for a host that is slow. */
const HEARTBEAT_SLACK_MS = 1000;
const JOURNAL = /^guard-(\d+)-.*\.json$/;

/**
 * Watches the protected paths that mounts cannot keep safe. A mount belongs to one file, and lapses when the host
 * replaces that file, as `git config` and most editors do. And nothing can be mounted on a link, or where nothing
 * exists.
 */
export class ProtectionMonitor {
  /** Commands cannot write the project, so a change there is never theirs, and nothing is set aside. */
  readonly is_read_only: boolean;
  /** One of git's files that has lost its mount, and is watched in its place. */
  released: string | undefined;
  readonly #context: SandboxContext;
  /** Mounted and hidden paths, and which file each was before the enclosure started. */
  readonly #identities = new Map<string, string>();
  readonly #baseline: Baseline;
  readonly #paths: string[];
  readonly #git_files: Set<string>;
  /** The paths that have no mount, each with a function that adds it to `#unchecked` if it has changed. */
  readonly #unmounted = new Map<string, () => void>();
  readonly #unchecked = new Set<string>();
  #is_journal_current = false;
  readonly #watchers: FSWatcher[] = [];
  /** Holds the baseline while the enclosure lives, for the next host if this one is killed. */
  readonly #journal: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(context: SandboxContext, layout: Layout, is_read_only: boolean) {
    const { mounts, hidden, read_only } = layout;
    this.is_read_only = is_read_only;
    this.#context = context;
    this.#git_files = git_files(read_only);
    const is_mountable = (path: string) => peek(path)?.isSymbolicLink() === false;
    const unmounted = layout.unmounted?.filter(is_mountable) ?? [];
    this.#baseline = take_baseline(read_only, unmounted);
    for (const path of unmounted) this.#track(path);
    const writable = mounts.flatMap((mount) => (mount.writable && mount.source) || []);
    const folders = is_read_only ? [context.workspace_path, ...writable] : writable;
    const mounted = read_only.filter((path) => is_mountable(path) && !this.#unmounted.has(path));
    for (const path of [...folders, ...hidden, ...mounted]) this.#identities.set(path, identity_of(path));
    this.#paths = [...hidden, ...read_only];
    const folder = is_read_only ? undefined : lasting_folder(context);
    this.#journal = folder && join(folder, `guard-${process.pid}-${randomUUID()}.json`);
  }

  /** Calls the listener soon after any change that may matter. The timer serves where nothing can be watched. */
  watch(listener: () => void): void {
    const names = new Set([...this.#identities.keys(), ...this.#paths].map((path) => basename(path)));
    for (const folder of new Set(this.#paths.map((path) => dirname(path)))) {
      try {
        const watcher = watch(folder, { persistent: false }, (_, name) => (!name || names.has(name)) && listener());
        this.#watchers.push(watcher.on("error", () => watcher.close()));
      } catch {
        // The folder is missing, or the user's watches are used up.
      }
    }
    this.#timer = setInterval(listener, POLL_MS).unref();
  }

  /** Records that commands are alive now. */
  heartbeat(): void {
    if (!this.#journal) return;
    try {
      if (this.#is_journal_current && peek(this.#journal)) utimesSync(this.#journal, new Date(), new Date());
      else {
        writeFileSync(`${this.#journal}.new`, JSON.stringify(this.#baseline));
        renameSync(`${this.#journal}.new`, this.#journal);
      }
      this.#is_journal_current = true;
    } catch {
      // Storage is full or was deleted. Commands go on, and the next heartbeat tries again.
    }
  }

  /** Call it once every process has ended. Returns the last notes. */
  close(until: number): string[] {
    clearInterval(this.#timer);
    for (const watcher of this.#watchers) watcher.close();
    const notes = this.is_read_only ? [] : revert_all(this.#context, this.#baseline, until);
    if (this.#journal) rmSync(this.#journal, { force: true });
    return notes;
  }

  /** The paths whose mounts no longer hold. */
  lapsed(): string[] {
    return [...this.#identities].filter(([path, identity]) => identity_of(path) !== identity).map(([path]) => path);
  }

  /**
   * Stops requiring mounts for the lapsed paths that the user's own git routinely replaces or removes, so that the
   * sandbox need not restart. A replaced config is watched instead. Whatever appears in place of a removed git folder
   * counts as a new repository.
   */
  release(lapsed: readonly string[]): string[] {
    const project = this.#context.workspace_path;
    return lapsed.flatMap((path) => {
      const is_removed = !peek(path) && path !== project && [...this.#git_files].some((it) => is_within(path, it));
      const is_git_config = is_config(path) && this.#git_files.has(path);
      if (!is_removed && !is_git_config) return [];
      this.#identities.delete(path);
      this.released = path;
      const notes = is_removed ? [] : revert_config(this.#baseline, path, project);
      if (is_git_config) {
        this.#baseline.unmounted = { ...this.#baseline.unmounted, [path]: "" };
        this.#track(path);
      }
      return notes;
    });
  }

  revert_unmounted(until: number): string[] {
    return [...this.#unmounted].flatMap(([path, notice_change]) => {
      notice_change();
      if (!this.#unchecked.delete(path)) return [];
      this.#is_journal_current = false;
      return revert_unmounted(this.#baseline, until, path, this.#context.workspace_path);
    });
  }

  /** A path that now needs a mount. */
  appeared(): string | undefined {
    return changed_paths(this.#baseline)[0];
  }

  revert_paths(until: number): string[] {
    return revert_changed_paths(this.#baseline, until);
  }

  revert_repositories(until: number, { read_only }: PathPolicy): string[] {
    return this.is_read_only ? [] : revert_git_settings(this.#baseline, until, read_only, places_of(this.#context));
  }

  #track(path: string): void {
    const notice_change = tracked((watch) => {
      for (const file of with_hooks(path)) watch(file);
      this.#unchecked.add(path);
    });
    this.#unmounted.set(path, notice_change);
  }
}

/** Reads the journals of hosts that were killed, and sets aside what their commands left in protected paths. */
export function recover(context: SandboxContext): void {
  const folder = lasting_folder(context);
  if (!folder) return;
  for (const { name } of entries_of(folder)) {
    const pid = Number(JOURNAL.exec(name)?.[1]);
    const path = join(folder, name);
    const touched_at = peek(path)?.mtimeMs;
    if (!pid || touched_at === undefined || is_alive(pid, touched_at)) continue;
    const baseline = unless_failed((): Baseline => JSON.parse(readFileSync(path, "utf8")));
    for (const note of baseline ? revert_all(context, baseline, touched_at + HEARTBEAT_SLACK_MS) : [])
      context.progress(note);
    rmSync(path, { force: true });
  }
}

/**
 * Creates the missing settings of each git folder, empty, so that they can be mounted. Git takes an empty one for none, and
 * whatever then appears there is the user's own.
 */
export function create_placeholders({ read_only, unmounted }: Layout): boolean {
  const missing = [...new Set(read_only).difference(new Set(unmounted))].filter(
    (path) => /^(config\.worktree|hooks)$/.test(basename(path)) && !peek(path) && peek(join(dirname(path), "HEAD")),
  );
  for (const path of missing) {
    try {
      at_entry(path, (entry) => {
        if (basename(path) === "hooks") mkdirSync(entry);
        else writeFileSync(entry, "", { flag: "wx" });
        const owner = peek(dirname(path));
        if (owner && process.getuid?.() === 0) lchownSync(entry, owner.uid, owner.gid);
      });
    } catch {
      // It has just appeared, or the folder cannot be written. The monitor watches a path that stays missing.
    }
  }
  return missing.length > 0;
}

/** The policy may not list a repository deep in the project yet, so this walks the project afresh. */
function revert_all(context: SandboxContext, baseline: Baseline, until: number): string[] {
  const root = context.workspace_path;
  const notes = [
    ...revert_changed_paths(baseline, until),
    ...Object.keys(baseline.unmounted ?? {}).flatMap((path) => revert_unmounted(baseline, until, path, root)),
  ];
  const { hidden, read_only } = context.policy();
  const listed = new Set(read_only);
  const unlisted = folder_index(root, hidden)()
    .repositories.filter((top) => !listed.has(join(top, ".git/commondir")))
    .flatMap((top) => git_settings(top, () => {}))
    .filter(
      (path) =>
        is_within(root, path) && ![...hidden, ...read_only].some((it) => is_within(root, it) && is_within(it, path)),
    );
  return [...notes, ...revert_git_settings(baseline, until, [...read_only, ...unlisted], places_of(context))];
}

function places_of({ workspace_path, home_path }: SandboxContext) {
  return { project: workspace_path, home: home_path };
}

/** In a container, each host in turn may have the same process id. */
function is_alive(pid: number, touched_at: number): boolean {
  if (pid === process.pid) return touched_at >= performance.timeOrigin;
  return unless_failed(() => process.kill(pid, 0)) ?? false;
}
