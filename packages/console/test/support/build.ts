import { execFile } from "node:child_process";
import { closeSync, globSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { waitForLock } from "fs-native-extensions";

const PACKAGE = join(import.meta.dirname, "../..");
const SOURCES = [
  "src/**",
  "index.html",
  "vite.config.ts",
  "package.json",
  "../{server/src/client,support/src,plugin-api/src}/**",
  "../workspace/src/shell/screen.ts",
];

const changed_at = (path) => statSync(join(PACKAGE, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Builds the page if it is missing or older than its source. Test files that run at once take turns. */
export async function build_page() {
  const lock = openSync(join(PACKAGE, "../../node_modules/.console-build-lock"), "w");
  try {
    await waitForLock(lock);
    const built_at = changed_at("../cli/dist/console/index.html");
    if (globSync(SOURCES, { cwd: PACKAGE }).every((path) => changed_at(path) < built_at)) return;
    // Under the test runner's NODE_ENV, Vite would bundle React's development build.
    await promisify(execFile)("npm", ["run", "build"], {
      cwd: PACKAGE,
      env: { ...process.env, NODE_ENV: "production" },
    });
  } finally {
    closeSync(lock);
  }
}
