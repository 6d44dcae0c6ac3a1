import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

/** Resolves once the test has opened the gate. */
export async function opened(gate, signal) {
  while (!existsSync(`${process.env.LEDGER}.${gate}`)) await sleep(20, undefined, { signal });
}

async function execute(_, { report, signal }) {
  appendFileSync(process.env.LEDGER, `print ${process.pid}\n`);
  for (const gate of ["first", "second"]) {
    report({ stream: "stdout", text: `${gate}\n` });
    await opened(gate, signal);
  }
  return "printed";
}

export default define_plugin({
  name: "paced",
  actions: {
    print: { description: "Prints two lines, and waits for a gate after each.", input: z.object({}), execute },
  },
});
