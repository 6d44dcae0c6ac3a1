// Times one subject on one piece of work, in a process of its own, and checks that the work was done.
import assert from "node:assert/strict";

const { subject, folder, work } = JSON.parse(process.argv[2]);
const { open } = await import(`../subjects/${subject}.mjs`);
const done = { calls: 0, deltas: 0 };
const count = { call: (result) => ++done.calls && result, delta: () => done.deltas++ };

if (work.warm_up) {
  const warm = await open(folder, work.warm_up, count);
  for (let n = 0; n < work.warm_up.turns; n++) await warm.turn();
  await warm.close?.();
  Object.assign(done, { calls: 0, deltas: 0 });
}

const host = await open(folder, work, count);
const { sessions = 1, steps, deltas } = work;
if (work.warm_up || work.reopen) {
  // Otherwise the collection that follows the loading of modules lands in some subjects' time and not in others'.
  gc();
  await new Promise((resolve) => setTimeout(resolve, 100));
}
const start = performance.now();
const run = () => Promise.all(Array.from({ length: sessions }, () => host.turn()));
const outcome = await (work.reopen ? host.reopen(work.reopen) : work.fill ? (host.fill ?? host.turn)() : run());
const end = performance.now();
if (work.reopen) assert.equal(outcome, steps * 2);
else if (!work.fill) assert.deepEqual(done, { calls: sessions * (steps - 1), deltas: sessions * deltas });
const handle = work.fill && outcome;
console.log(
  JSON.stringify({ ms: end - start, since_start_ms: end, mib: process.resourceUsage().maxRSS / 1024, handle }),
);
await host.close?.();
process.exit();
