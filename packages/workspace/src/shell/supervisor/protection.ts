import { randomUUID } from "node:crypto";
import { type FSWatcher, lchownSync, mkdirSync, readFileSync, rmSync, utimesSync, watch, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unless_failed } from "../../checks/unless-failed.ts";
import { is_within, peek } from "../../files/paths.ts";
import { at_entry } from "../../files/pinned.ts";
import { entries_of, folder_index } from "../../policy/folder-index.ts";
import { git_settings } from "../../policy/git-settings.ts";
import type { PathPolicy } from "../../protocol/files.ts";
import type { SandboxContext } from "../../protocol/sandbox.ts";
import type { Layout } from "./layout.ts";
import {
  type Baseline,
  changed_paths,
  identity_of,
  take_baseline,
  undo_changed_paths,
  undo_git_settings,
} from "./planted.ts";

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
  readonly #context: SandboxContext;
  /** Mounted and hidden paths, and which file each was before the enclosure started. */
  readonly #identities = new Map<string, string>();
  readonly #baseline: Baseline;
  readonly #paths: string[];
  readonly #watchers: FSWatcher[] = [];
  /** Holds the baseline while the enclosure lives, for the next host if this one is killed. */
  readonly #journal: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(context: SandboxContext, { mounts, hidden, read_only }: Layout, is_read_only: boolean) {
    this.is_read_only = is_read_only;
    this.#context = context;
    this.#baseline = take_baseline(read_only);
    const writable = mounts.flatMap((mount) => (mount.writable && mount.source) || []);
    const folders = is_read_only ? [context.workspace_path, ...writable] : writable;
    const mounted = read_only.filter((path) => peek(path)?.isSymbolicLink() === false);
    for (const path of [...folders, ...hidden, ...mounted]) this.#identities.set(path, identity_of(path));
    this.#paths = [...hidden, ...read_only];
    const folder = is_read_only ? undefined : journal_folder(context);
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
      if (peek(this.#journal)) utimesSync(this.#journal, new Date(), new Date());
      else writeFileSync(this.#journal, JSON.stringify(this.#baseline));
    } catch {
      // Storage is full or was deleted. Commands go on, and the next heartbeat tries again.
    }
  }

  /** Call it once every process has ended. Returns the last notes. */
  close(until: number): string[] {
    clearInterval(this.#timer);
    for (const watcher of this.#watchers) watcher.close();
    const notes = this.is_read_only ? [] : undo_all(this.#context, this.#baseline, until);
    if (this.#journal) rmSync(this.#journal, { force: true });
    return notes;
  }

  /** The paths whose mounts no longer hold. */
  lapsed(): string[] {
    return [...this.#identities].filter(([path, identity]) => identity_of(path) !== identity).map(([path]) => path);
  }

  /** A path that now needs a mount. */
  appeared(): string | undefined {
    return changed_paths(this.#baseline)[0];
  }

  undo_paths(until: number): string[] {
    return undo_changed_paths(this.#baseline, until);
  }

  undo_repositories(until: number, { read_only }: PathPolicy): string[] {
    return this.is_read_only ? [] : undo_git_settings(this.#baseline, until, read_only, places_of(this.#context));
  }
}

/** Reads the journals of hosts that were killed, and sets aside what their commands left in protected paths. */
export function recover(context: SandboxContext): void {
  const folder = journal_folder(context);
  if (!folder) return;
  for (const { name } of entries_of(folder)) {
    const pid = Number(JOURNAL.exec(name)?.[1]);
    const path = join(folder, name);
    const touched_at = peek(path)?.mtimeMs;
    if (!pid || touched_at === undefined || is_alive(pid, touched_at)) continue;
    // A journal that is torn had no command yet, as it is written before the first one starts.
    const baseline = unless_failed((): Baseline => JSON.parse(readFileSync(path, "utf8")));
    for (const note of baseline ? undo_all(context, baseline, touched_at + HEARTBEAT_SLACK_MS) : [])
      context.progress(note);
    rmSync(path, { force: true });
  }
}

/**
 * Creates the missing settings of each git folder, empty, so that they can be mounted. Git takes an empty one for none, and
 * whatever then appears there is the user's own.
 */
export function create_placeholders({ read_only }: Layout): boolean {
  const missing = read_only.filter(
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
function undo_all(context: SandboxContext, baseline: Baseline, until: number): string[] {
  const notes = undo_changed_paths(baseline, until);
  const { hidden, read_only } = context.policy();
  const root = context.workspace_path;
  const listed = new Set(read_only);
  const unlisted = folder_index(root, hidden)()
    .repositories.filter((top) => !listed.has(join(top, ".git/commondir")))
    .flatMap((top) => git_settings(top, () => {}))
    .filter(
      (path) =>
        is_within(root, path) && ![...hidden, ...read_only].some((it) => is_within(root, it) && is_within(it, path)),
    );
  return [...notes, ...undo_git_settings(baseline, until, [...read_only, ...unlisted], places_of(context))];
}

function places_of({ workspace_path, home_path }: SandboxContext) {
  return { project: workspace_path, home: home_path };
}

/** Beside the commands' `HOME`, if that lies in private storage. */
function journal_folder(context: SandboxContext): string | undefined {
  const folder = dirname(context.home_path);
  return context.policy().hidden.some((path) => is_within(path, folder)) ? folder : undefined;
}

/** In a container, each host in turn may have the same process id. */
function is_alive(pid: number, touched_at: number): boolean {
  if (pid === process.pid) return touched_at >= performance.timeOrigin;
  return unless_failed(() => process.kill(pid, 0)) ?? false;
}
