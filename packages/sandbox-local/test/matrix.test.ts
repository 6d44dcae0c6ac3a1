// @module-tag slow
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { missing_programs } from "../../../test/support/index.ts";
import { run_as_non_root } from "../../workspace/test/support/non-root.ts";
import { PROJECTS } from "./matrix/projects.ts";
import { start_registry } from "./matrix/registry.ts";

vi.stubEnv("PATH", `${process.env.PATH}:${join(import.meta.dirname, "../../../node_modules/.bin")}`);

test.for(Object.keys(PROJECTS))(
  "a user's project builds and tests: %s",
  { timeout: 180_000 },
  async (name, { skip }) => {
    const missing = missing_programs("bwrap", "socat", "python3", ...PROJECTS[name].needs);
    skip(Boolean(missing), missing);
    const proxy = await start_registry();
    const passed = await run_as_non_root(
      (url) => `import { test } from "node:test";
    import { work_on } from ${url(new URL("matrix/work.ts", import.meta.url))};
    test("it", () => work_on(${JSON.stringify(name)}));`,
      { env: { HTTP_PROXY: proxy, http_proxy: proxy }, from_home: [".cargo/bin", ".rustup"] },
    );
    expect(passed).toBe(1);
  },
);
