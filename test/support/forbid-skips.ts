/** A reporter that fails the run if a test was skipped: where every program is installed, a skip hides a fault. */
export const forbid_skips = {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
    for (const test of skipped) console.error(`Skipped: ${test.fullName} (${test.result().note ?? "no reason given"})`);
    if (skipped.length > 0) process.exitCode = 1;
  },
};
