import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { blocks_of } from "./blocks.ts";

const blocks = blocks_of("docs/embedding.md").filter(({ language }) => language.startsWith("ts"));
const unindented = (code) => code.replace(/^ +/gm, "");

// The example itself is type-checked, and run by web-app/browser.test.ts.
test.each(blocks)("the guide's code is that of $file", ({ file, code }) => {
  const source = readFileSync(join(import.meta.dirname, "../..", file), "utf8");
  expect(unindented(source)).toContain(unindented(code.slice(code.indexOf("\n") + 1)));
});
