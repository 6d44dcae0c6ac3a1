import type { CallContext } from "@downcity/plugin-api";
import { z } from "zod";

const positive = z.int().positive();

export const options = z.strictObject({
  /** How many tasks may be scheduled at once. As many ended ones are remembered. */
  max_tasks: positive.default(50),
  /** The least time between two runs of a cron task. */
  min_interval_ms: z.int().nonnegative().default(60_000),
  /** What one run may spend. By default 50 steps and 30 minutes, with no limit on tokens. */
  limits: z
    .strictObject({
      steps: positive.default(50),
      tokens: positive.optional(),
      ms: positive.default(30 * 60_000),
    })
    .prefault({}),
  /** How long a run that needs an approval or an answer keeps its session open. After that, any process can answer it. */
  approval_wait_ms: z.int().nonnegative().default(60_000),
  /** How many runs of each task are remembered. Their sessions keep everything. */
  kept_runs: positive.default(5),
  /** How many characters of each run's answer are remembered. */
  kept_text: positive.default(1000),
});

export type Options = z.output<typeof options>;
export type Context = CallContext<Options>;
