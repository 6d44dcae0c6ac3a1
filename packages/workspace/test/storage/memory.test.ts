import { fileURLToPath } from "node:url";
import { MemoryStorage } from "@downcity/workspace/memory";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { storage_conformance } from "../../src/testing/storage.ts";

const storage = new MemoryStorage();
storage_conformance({ test, create: () => storage });

test("it bundles for a platform that has no Node", async () => {
  const entry = fileURLToPath(new URL("../../src/storage/memory.ts", import.meta.url));
  const { outputFiles } = await build({ entryPoints: [entry], bundle: true, platform: "neutral", write: false });
  expect(outputFiles[0].text).not.toMatch(/\b(process|Buffer|require)\b[.(]/);
});

test("two instances share nothing", async () => {
  await new MemoryStorage().scope([]).append(["log"], ["a"]);
  expect(await new MemoryStorage().scope([]).read(["log"])).toBeUndefined();
});

test("the conformance suite fails a provider that grants every lease", async () => {
  const careless = {
    scope: (key) => ({ ...storage.scope(key), lease: (log) => new MemoryStorage().scope(key).lease(log) }),
  };
  const bodies = new Map();
  storage_conformance({ test: (name, body) => bodies.set(name, body), create: () => careless });
  await expect(bodies.get("storage: of many who ask at once, one gets the lease")()).rejects.toThrow(/20 !== 1/);
});
