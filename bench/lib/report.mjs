import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const QUIET_PEERS = {
  PI_OFFLINE: "1",
  PI_TELEMETRY: "0",
  MASTRA_TELEMETRY_DISABLED: "1",
  OPENAI_AGENTS_DISABLE_TRACING: "1",
};

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Three significant digits. */
export const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en");

export function print_header() {
  console.log("| Work | Downcity | Compared with | Ratio | Target | Met |\n|---|---|---|---|---|---|");
}

export function print_row(work, ours, theirs, ratio, target, met) {
  const verdict = met === undefined ? "" : met ? "yes" : "no";
  console.log(
    `| ${[work, ours, theirs, ratio === undefined ? "" : `${figure(ratio)}×`, target, verdict].join(" | ")} |`,
  );
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Gives `work` a folder that holds an empty `project`, and removes it afterwards. */
export async function in_scratch(work) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "downcity-bench-")));
  mkdirSync(join(folder, "project"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
