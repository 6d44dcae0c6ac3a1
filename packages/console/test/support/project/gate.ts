import { existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

/** Waits until the test makes a file of that name in the project. */
export async function pass_gate(name, signal) {
  writeFileSync(`${name}.reached`, "");
  while (!existsSync(name)) await setTimeout(20, undefined, { signal });
}
