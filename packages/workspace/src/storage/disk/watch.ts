import { existsSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { unless_missing } from "../../files/errors.ts";
import { LogListeners } from "../../protocol/storage.ts";

/** macOS reports a write only once the file is closed, which a leased log is not. */
const MACOS_POLL_MS = 250;

interface Folder {
  listeners: LogListeners;
  stop(): void;
}

/** Watches paths that need not exist, with one system watch for each folder. */
export class Watches {
  readonly #folders = new Map<string, Folder>();

  add(path: string, listener: () => void): () => void {
    const [parent, name] = [dirname(path), basename(path)];
    const folder = this.#folders.get(parent) ?? this.#open(parent);
    const remove = folder.listeners.add(name, listener);
    return () => {
      remove();
      if (!folder.listeners.is_empty || this.#folders.get(parent) !== folder) return;
      this.#folders.delete(parent);
      folder.stop();
    };
  }

  #open(path: string): Folder {
    const folder: Folder = { listeners: new LogListeners(), stop: () => {} };
    this.#attach(path, folder);
    this.#folders.set(path, folder);
    return folder;
  }

  /** Watches the folder or, until it exists, its parent. */
  #attach(path: string, folder: Folder): void {
    const notify_all = () => folder.listeners.notify_all();
    const attach_again = () => {
      const stop = folder.stop;
      try {
        this.#attach(path, folder);
        stop();
      } catch {
        // The system is out of watches, and there is no caller to tell. The old watch stays, and its next event retries.
      }
      notify_all();
    };
    const watcher = unless_missing(() =>
      watch(path, { persistent: false }, (event, name) => {
        // The folder's own removal arrives under its own name.
        if (name === null || (event === "rename" && name === basename(path))) return attach_again();
        folder.listeners.notify(name);
      }),
    );
    if (watcher) {
      const poll = process.platform === "darwin" ? setInterval(notify_all, MACOS_POLL_MS).unref() : undefined;
      watcher.on("error", attach_again);
      folder.stop = () => {
        clearInterval(poll);
        watcher.close();
      };
    } else {
      folder.stop = this.add(path, attach_again);
      if (existsSync(path)) attach_again();
    }
  }
}
