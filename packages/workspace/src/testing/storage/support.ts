import assert from "node:assert/strict";
import type { LogWriter, StorageKey, StorageScope, WorkspaceStorageProvider } from "../../protocol/storage.ts";

export type StorageCases = Record<
  string,
  (subject: {
    provider: WorkspaceStorageProvider;
    key: StorageKey;
    scope: StorageScope;
    /** The same scope, as another host sees it. */
    peer: StorageScope;
  }) => Promise<void>
>;

export const LOG = ["folder", "log.jsonl"];
export const OTHER = ["elsewhere", "other.jsonl"];

export async function records_of(scope: StorageScope, key: StorageKey = LOG): Promise<string[] | undefined> {
  return (await scope.read(key))?.records;
}

export async function names_in(scope: StorageScope, folder: StorageKey): Promise<string[]> {
  return (await scope.list(folder)).map((entry) => entry.name).sort();
}

export async function leased(scope: StorageScope, key: StorageKey = LOG): Promise<LogWriter> {
  const writer = await scope.lease(key);
  assert.ok(writer, "the lease should be free");
  return writer;
}

export function fails_with(code: string, work: () => unknown): Promise<void> {
  return assert.rejects(async () => work(), { code });
}

export function numbered(prefix: string, count: number): string[] {
  return Array.from({ length: count }, (_item, index) => `${prefix}${index}`);
}
