import { matchesGlob } from "node:path/posix";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parse_glob } from "../../../src/files/search/glob.ts";
import { fault } from "../../project.ts";

test.each([
  ["*.ts", "a/.b/c.ts", true],
  ["./*.ts", "a/c.ts", false],
  ["src/", "a/src/b/c", true],
  ["{a,b/{c,d}}/*", "b/d/e", true],
  ["app/[id]/*.tsx", "app/[id]/page.tsx", true],
  ["[user-id]/[[...all]]/*", "[user-id]/[[...all]]/a", true],
  ["(group)/a+b.?s", "(group)/a+b.ts", true],
  ["[!a-c].md", "b.md", false],
  ["\\*.md", "a.md", false],
  ["?.md", "😀.md", true],
])("%s against %s is %s", (pattern, path, expected) => {
  expect(parse_glob(pattern).matches(path)).toBe(expected);
});

test("agrees with Node's matcher", () => {
  const joined = (part, separator, maxLength) =>
    fc.array(part, { minLength: 1, maxLength }).map((it) => it.join(separator));
  const segment = fc.oneof(
    fc.constant("**"),
    joined(fc.constantFrom("a", "b", "*a", "b*", "?", "[ab]", "{a,bb}"), "", 2),
  );
  const path = joined(joined(fc.constantFrom("a", "b"), "", 3), "/", 4);
  const agree = (glob, file) => parse_glob(`./${glob}`).matches(file) === matchesGlob(file, glob);
  fc.assert(fc.property(joined(segment, "/", 4), path, agree), { seed: 1, numRuns: 2000 });
});

test("does not backtrack without end, and refuses what is too large", () => {
  expect(parse_glob(`${"*a".repeat(40)}b`).matches("a".repeat(250))).toBe(false);
  expect(parse_glob(`${"**/a/".repeat(40)}b`).matches(`${"a/".repeat(200)}c`)).toBe(false);
  expect(parse_glob(`${"[a]".repeat(100)}b`).matches("a".repeat(250))).toBe(false);
  for (const pattern of ["{a,b}".repeat(30), "a".repeat(2000), "../*"]) {
    expect(() => parse_glob(pattern)).toThrow(fault("INVALID_PATTERN"));
  }
});
