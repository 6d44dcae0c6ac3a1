import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { StorageKey, StorageScope } from "../protocol/storage.ts";
import { LocalStorage } from "../storage/local.ts";

/** The scope's private folders or, for storage that has none, temporary ones that last until `remove`. */
export function local_folders(scope: StorageScope) {
  let temporary: string | undefined;
  return {
    async get(key: StorageKey): Promise<string> {
      if (scope.local_folder) return scope.local_folder(key);
      temporary ??= mkdtempSync(join(tmpdir(), "downcity-data-"));
      return new LocalStorage({ root: temporary }).scope(["scope"]).local_folder(key);
    },
    remove(): void {
      if (temporary) rmSync(temporary, { recursive: true, force: true });
      temporary = undefined;
    },
  };
}
