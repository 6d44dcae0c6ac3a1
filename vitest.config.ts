import { defineConfig } from "vitest/config";
import { forbid_skips } from "./test/support/forbid-skips.ts";

const SOURCE = "@downcity/source";

export default defineConfig({
  // Tests import our packages by name and get their source. So do the Node processes that tests start.
  ssr: { resolve: { conditions: [SOURCE, "node"] } },
  test: {
    include: ["{packages,plugins,templates}/*/test/**/*.test.{ts,tsx}", "test/**/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    env: { NODE_OPTIONS: `--conditions=${SOURCE}` },
    reporters: process.env.DOWNCITY_FORBID_SKIPS ? ["default", forbid_skips] : ["default"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
