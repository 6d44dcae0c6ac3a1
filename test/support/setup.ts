import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, inject } from "vitest";

// The processes that tests start run our TypeScript source. With one cache for the run, each starts in half the time.
process.env.NODE_COMPILE_CACHE = join(inject("run_folder"), "compiled");

// No test may touch the real ~/.downcity.
const home = realpathSync(mkdtempSync(join(tmpdir(), "downcity-home-")));
process.env.DOWNCITY_HOME = home;
afterAll(() => rmSync(home, { recursive: true, force: true }));
