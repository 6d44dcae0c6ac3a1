import { type FSWatcher, readlinkSync, renameSync, symlinkSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { type Layout, stat_of } from "./layout.ts";
import { lineage } from "./paths.ts";

const POLL_MS = 250;

/**
 * Makes up for what mounts cannot do. A mount belongs to one file, and lapses when the host replaces that file, as
 * `git config` and most editors do. And nothing can be mounted on a link, or where nothing exists.
 */
export class Guard {
  /** Mounted and hidden paths, and which file each was before the enclosure started. */
  readonly #identities = new Map<string, string>();
  readonly #links = new Map<string, string>();
  /** Read-only paths that do not exist, and that commands may not create. */
  readonly #absent: string[] = [];
  readonly #folders: Set<string>;
  readonly #watchers: FSWatcher[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor({ mounts, hidden, read_only }: Layout) {
    const writable = mounts.flatMap((mount) => (mount.writable && mount.source) || []);
    for (const path of [...writable, ...hidden]) this.#identities.set(path, identity_of(path));
    for (const path of read_only) {
      const stats = stat_of(path);
      if (stats?.isSymbolicLink()) this.#links.set(path, readlinkSync(path));
      else if (stats) this.#identities.set(path, identity_of(path));
      else this.#absent.push(path);
    }
    this.#folders = new Set([...hidden, ...read_only].map((path) => dirname(path)));
  }

  /** Calls the listener soon after any change that may matter. The timer serves where nothing can be watched. */
  watch(listener: () => void): void {
    const names = new Set([...this.#identities.keys(), ...this.#links.keys(), ...this.#absent].map((p) => basename(p)));
    for (const folder of this.#folders) {
      try {
        const watcher = watch(folder, { persistent: false }, (_, name) => (!name || names.has(name)) && listener());
        this.#watchers.push(watcher.on("error", () => watcher.close()));
      } catch {
        // The folder is missing, or the user's watches are used up.
      }
    }
    this.#timer = setInterval(listener, POLL_MS).unref();
  }

  close(): void {
    clearInterval(this.#timer);
    for (const watcher of this.#watchers) watcher.close();
  }

  /** A path whose mount no longer holds. */
  lapsed(): string | undefined {
    for (const [path, identity] of this.#identities) if (identity_of(path) !== identity) return path;
    return undefined;
  }

  /** A path that now needs a mount. */
  appeared(): string | undefined {
    return this.#absent.find(stat_of) ?? this.#changed_links()[0];
  }

  /** Moves aside what a command put where it may not, and says so. Nothing is deleted, in case the user put it there. */
  undo(blame_commands: boolean): string[] {
    // Git never adds commondir to a folder that exists, and it makes git read its config from elsewhere.
    const blamed = (path: string) => blame_commands || basename(path) === "commondir";
    return [...this.#absent.filter(stat_of), ...this.#changed_links()].filter(blamed).map((path) => {
      // A link on the way would lead the host out of the project.
      const planted = lineage(path).findLast((step) => stat_of(step)?.isSymbolicLink()) ?? path;
      const aside = `${planted}.refused-${Date.now()}`;
      const target = this.#links.get(path);
      try {
        if (stat_of(planted)) renameSync(planted, aside);
        if (target !== undefined) symlinkSync(target, path);
        return `${path} is read-only, because the host executes it. Anything put there is now ${basename(aside)}.`;
      } catch (error) {
        return `${path} is read-only, because the host executes it, but was changed: ${(error as Error).message}`;
      }
    });
  }

  #changed_links(): string[] {
    const target_of = (path: string) => {
      try {
        return readlinkSync(path);
      } catch {
        return undefined;
      }
    };
    return [...this.#links].filter(([path, target]) => target_of(path) !== target).map(([path]) => path);
  }
}

/** File systems reuse inode numbers at once, so the number alone does not tell a file from its replacement. */
function identity_of(path: string): string {
  const stats = stat_of(path);
  if (!stats) return "";
  return `${stats.dev}:${stats.ino}:${stats.isDirectory() ? "" : stats.birthtimeMs}`;
}
