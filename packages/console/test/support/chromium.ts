import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** Without these, Chromium calls its maker's servers in the background. */
const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const options = () => ({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: QUIET,
  // With no locale it cannot open a file whose name is not ASCII.
  env: { ...process.env, LC_ALL: "C.UTF-8" },
});

export const launch_chromium = () => chromium.launch(options());

/** A browser that keeps its profile in `folder`. */
export const launch_profile = (folder) => chromium.launchPersistentContext(folder, options());
