// @module-tag slow
import { sandbox_conformance } from "@downcity/workspace/testing";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { NON_ROOT, run_conformance_as_non_root } from "../../workspace/test/support/non-root.ts";
import { engine_problem, start_engine, TEST_IMAGE } from "./support/engine.ts";

const module = new URL("../src/index.ts", import.meta.url);
const options = { image: TEST_IMAGE };
const problem = engine_problem();
let engine;

beforeAll(async () => {
  if (problem) return;
  engine = await start_engine({ group: NON_ROOT });
  process.env.DOCKER_HOST = engine.host;
});
afterAll(() => engine?.stop());

// Whatever a check did, killing its host included, no container is left.
afterEach(async () => {
  if (!engine) return;
  await vi.waitFor(async () => expect(await engine.docker.listContainers({ all: true })).toEqual([]), 30_000);
});

await sandbox_conformance((name, run) => test(name, (context) => (problem ? context.skip(problem) : run())), {
  module,
  options,
});

test("passes the whole suite as a user other than root", { timeout: 600_000 }, async (context) => {
  if (problem) context.skip(problem);
  await run_conformance_as_non_root(module, options);
});
