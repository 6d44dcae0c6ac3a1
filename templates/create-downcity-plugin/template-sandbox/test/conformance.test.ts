import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox_conformance } from "@downcity/workspace/testing";
import sandbox from "../src/index.ts";

await sandbox_conformance(test, {
  module: new URL("../src/index.ts", import.meta.url),
  // Remove both lines once the backend confines. The suite then checks files, secrets and the network too.
  options: { confine: false },
  confined: false,
});

test("refuses to run unconfined unless it is told to", () => {
  assert.throws(() => sandbox(), { code: "SANDBOX_UNAVAILABLE" });
});
