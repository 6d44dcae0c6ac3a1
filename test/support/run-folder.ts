import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** `inject("run_folder")` is a folder that all the test files of one run share. */
export default function setup({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), "downcity-run-"));
  provide("run_folder", folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
