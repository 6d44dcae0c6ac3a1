import type { Awaitable } from "../protocol/schema.ts";
import type { WorkspaceStorageProvider } from "../protocol/storage.ts";
import { LEASE_CASES } from "./storage/leases.ts";
import { LOG_CASES } from "./storage/logs.ts";

export interface StorageConformanceOptions {
  /** The test runner's function that registers a test, such as `test` of vitest or of `node:test`. */
  test: (name: string, body: () => Promise<void>) => unknown;
  /**
   * Called twice in each test. The two providers stand for two hosts, so they must reach the same data; one that
   * cannot be shared may be returned twice. Both are closed when the test ends.
   */
  create: () => Awaitable<WorkspaceStorageProvider>;
}

/** Registers the tests that every storage provider must pass. Each writes under a fresh key of `["conformance"]`. */
export function storage_conformance({ test, create }: StorageConformanceOptions): void {
  for (const [name, run] of Object.entries({ ...LOG_CASES, ...LEASE_CASES })) {
    test(`storage: ${name}`, async () => {
      const providers: WorkspaceStorageProvider[] = [];
      const open = async () => providers[providers.push(await create()) - 1] as WorkspaceStorageProvider;
      try {
        const key = ["conformance", crypto.randomUUID()];
        const provider = await open();
        await run({ provider, key, scope: provider.scope(key), peer: (await open()).scope(key) });
      } finally {
        for (const provider of new Set(providers)) await provider.close?.();
      }
    });
  }
}
