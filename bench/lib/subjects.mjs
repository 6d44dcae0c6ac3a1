import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { in_scratch, median, QUIET_PEERS } from "./report.mjs";

const ROUNDS = Number(process.env.ROUNDS ?? 7);
/** A subject gets no further round of a row once it has used this long, and a round that takes longer is cut off. */
const BUDGET_MS = 15_000;
export const CUT_OFF_MS = 60_000;

async function in_worker(subject, folder, work) {
  const args = [
    ...process.execArgv,
    "--expose-gc",
    `${import.meta.dirname}/worker.mjs`,
    JSON.stringify({ subject, folder, work }),
  ];
  const env = { PATH: process.env.PATH, HOME: folder, ...QUIET_PEERS };
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    env,
    timeout: CUT_OFF_MS,
    killSignal: "SIGKILL",
  });
  return JSON.parse(stdout.trimEnd().split("\n").at(-1));
}

async function sample(subject, folder, work) {
  if (!work.reopen) return in_worker(subject, folder, work);
  const { handle } = await in_worker(subject, folder, { ...work, reopen: undefined, fill: true });
  return in_worker(subject, folder, { ...work, reopen: handle });
}

/** Runs each `[subject, work]` in turn, round after round, and gives the medians. Undefined for one that was cut off. */
export async function compare(entries) {
  const samples = entries.map(() => []);
  const spent = entries.map(() => 0);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [subject, work]] of entries.entries()) {
      if (spent[index] > BUDGET_MS) continue;
      const start = performance.now();
      try {
        samples[index].push(await in_scratch((folder) => sample(subject, folder, work)));
      } catch (error) {
        if (!error.killed) throw error;
      }
      spent[index] += performance.now() - start;
    }
  }
  const middle = (all, key) => median(all.map((one) => one[key]));
  return samples.map(
    (all) => all[0] && { ms: middle(all, "ms"), start_ms: middle(all, "since_start_ms"), mib: middle(all, "mib") },
  );
}
