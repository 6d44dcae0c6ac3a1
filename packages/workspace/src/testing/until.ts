import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

export async function until(what: string, condition: () => unknown): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `Gave up waiting until ${what}.`);
    await sleep(20);
  }
}
