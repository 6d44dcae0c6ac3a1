// @module-tag slow
import { sandbox_conformance } from "@downcity/workspace/testing";
import { describe, test } from "vitest";
import { missing_programs } from "../../../test/support/index.ts";
import { run_conformance_as_non_root } from "../../workspace/test/support/non-root.ts";

const module = new URL("../src/index.ts", import.meta.url);
const missing = missing_programs("bwrap", "socat", "curl");

describe("confined", () =>
  sandbox_conformance((name, run) => test(name, (context) => (missing ? context.skip(missing) : run())), { module }));

describe("with confine: false", () =>
  sandbox_conformance(test, { module, options: { confine: false }, confined: false }));

test("passes the whole suite as a user other than root", { timeout: 600_000 }, async (context) => {
  if (missing) context.skip(missing);
  await run_conformance_as_non_root(module);
});
