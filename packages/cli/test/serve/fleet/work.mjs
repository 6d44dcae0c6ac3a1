import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

const input = z.object({ tag: z.string(), ms: z.number().default(0) });

/** Leaves a line for each run, outside the database. */
async function execute({ tag, ms }, { signal }) {
  appendFileSync(process.env.LEDGER, `${tag} ${process.pid}\n`);
  if (ms) await sleep(ms, undefined, { signal });
  return "marked";
}

export default define_plugin({
  name: "work",
  actions: {
    mark: { description: "Leaves a mark.", input, execute },
    gated: { description: "Leaves a mark, once approved.", input, approval: true, execute },
    plan: {
      description: "Leaves a mark later.",
      input,
      execute: ({ tag, ms }, { schedule }) =>
        schedule.set({ id: tag, action: "mark", input: { tag }, at: Date.now() + ms }),
    },
  },
});
