import { type FSWatcher, watch } from "node:fs";
import { dirname, join } from "node:path";
import type { Host, OnTrust } from "@downcity/agent/config";
import { Queue } from "@downcity/workspace/async";

/** An editor's save is several writes. */
const SETTLE_MS = 120;

export interface WatchEvents {
  on_trust: OnTrust;
  on_reloaded(names: string[]): void;
  on_failed(error: unknown): void;
}

/** Reloads local plugins as their files change. Returns the function that stops it. */
export function watch_plugins(host: Host, { on_trust, on_reloaded, on_failed }: WatchEvents): () => void {
  const watchers = new Map<string, FSWatcher>();
  let files = new Set<string>();
  let is_broken = false;
  let stopped = false;
  let timer: NodeJS.Timeout | undefined;
  const reloads = new Queue();

  const reload = async () => {
    if (stopped) return;
    try {
      const names = await host.reload_plugins({ on_trust });
      if (names.length > 0 || is_broken) on_reloaded(names);
      is_broken = false;
    } catch (error) {
      is_broken = true;
      if (!stopped) on_failed(error);
    }
    if (!stopped) follow();
  };
  const changed = (path: string) => {
    // The cure for a broken import may be a file that is not there yet.
    if (!files.has(path) && !(is_broken && /\.[cm]?[jt]s$/.test(path))) return;
    clearTimeout(timer);
    timer = setTimeout(() => reloads.run(reload), SETTLE_MS);
  };
  // Folders are watched, because editors save by replacing the file.
  const follow = () => {
    files = new Set([...files, ...host.local_files()]);
    for (const folder of new Set([...files].map(dirname)).difference(new Set(watchers.keys()))) {
      watchers.set(folder, watch(folder, (_event, name) => changed(join(folder, name ?? ""))).on("error", on_failed));
    }
  };
  follow();
  // A file may have been saved since it was loaded, before anything watched it.
  void reloads.run(reload);
  return () => {
    stopped = true;
    clearTimeout(timer);
    for (const watcher of watchers.values()) watcher.close();
  };
}
