import { onTestFinished } from "vitest";
import { Trial } from "../../src/testing/sandbox/harness.ts";

export { fetch_command } from "../../src/testing/sandbox/harness.ts";
export { until } from "../../src/testing/until.ts";

/** The conformance suite's temp project, for a sandbox's own tests. It is cleaned up when the test ends. */
export function start_trial(make_sandbox) {
  const trial = new Trial(make_sandbox);
  onTestFinished(() => trial.clean_up());
  return trial;
}
