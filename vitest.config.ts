import { globSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { forbid_skips } from "./test/support/forbid-skips.ts";

const SOURCE = "@downcity/source";
/** Vitest leaves one core free, which on two would mean one file at a time. Many tests mostly wait for other processes. */
const WORKERS = Math.max(2, availableParallelism() - 1);
const TESTS = ["{packages,plugins,templates}/*/test/**/*.test.{ts,tsx}", "test/**/*.test.ts"];

/**
 * What `npm run test:quick` runs. Slow files are left out here, as Vitest would load each only to skip its tests. The
 * others share the modules that a worker has loaded, except those that mock one.
 */
function quick_projects() {
  const has = (file, text) => readFileSync(file, "utf8").includes(text);
  const files = globSync(TESTS).filter((file) => !has(file, "@module-tag slow"));
  return [false, true].map((isolate) => {
    const include = files.filter((file) => has(file, "vi.mock(") === isolate);
    return { extends: true, test: { name: isolate ? "isolated" : "shared", include, isolate } };
  });
}

export default defineConfig(({ mode }) => ({
  // Tests import our packages by name and get their source. So do the Node processes that tests start.
  ssr: { resolve: { conditions: [SOURCE, "node"] } },
  test: {
    ...(mode === "quick"
      ? { projects: quick_projects(), maxWorkers: "100%" }
      : { include: TESTS, maxWorkers: WORKERS }),
    tags: [{ name: "slow", description: "Left out of `npm run test:quick`. See docs/contributing.md." }],
    globalSetup: ["test/support/run-folder.ts"],
    setupFiles: ["test/support/setup.ts"],
    env: { NODE_OPTIONS: `--conditions=${SOURCE}` },
    reporters: process.env.DOWNCITY_FORBID_SKIPS ? ["default", forbid_skips] : ["default"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
}));
