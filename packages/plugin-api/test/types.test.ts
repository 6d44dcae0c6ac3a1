// @module-tag slow
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("options, state and input are inferred with no casts", () => {
  const tsc = spawnSync("npx", ["--no", "--", "tsc", "-p", `${import.meta.dirname}/types`], { encoding: "utf8" });
  expect(tsc.stdout).toBe("");
  expect(tsc.status).toBe(0);
});
