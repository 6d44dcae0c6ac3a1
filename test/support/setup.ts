import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

// No test may touch the real ~/.downcity.
const home = realpathSync(mkdtempSync(join(tmpdir(), "downcity-home-")));
process.env.DOWNCITY_HOME = home;
afterAll(() => rmSync(home, { recursive: true, force: true }));
