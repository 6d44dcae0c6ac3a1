import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder that holds `files` and is removed when the test ends. */
export function temp_folder(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "downcity-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Why a test that needs these programs cannot run here, if it cannot. */
export function missing_programs(...programs) {
  const missing = programs.filter((program) => spawnSync("sh", ["-c", 'command -v "$0"', program]).status !== 0);
  return missing.length > 0 ? `needs ${missing.join(" and ")}` : undefined;
}
