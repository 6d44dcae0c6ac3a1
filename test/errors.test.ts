import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const read = (file) => readFileSync(new URL(`../${file}`, import.meta.url), "utf8");
const files = globSync("{packages,plugins,templates}/*/src/**/*.ts", { cwd: `${import.meta.dirname}/..` });
const LIST = "packages/workspace/src/protocol/error-codes.ts";
const source = files
  .filter((file) => file !== LIST)
  .map(read)
  .join("\n");
const listed = [...read(LIST).matchAll(/\*\/\n {2}\| "([A-Z_]+)"/g)].map((match) => match[1]);

test("every code that the source throws is in ErrorCode, with a comment", () => {
  const thrown = [...source.matchAll(/new DowncityError\(\s*"([A-Z_]+)"/g)].map((match) => match[1]);
  expect(thrown.length).toBeGreaterThan(100);
  expect([...new Set(thrown)].filter((code) => !listed.includes(code))).toEqual([]);
});

test("every code in ErrorCode is in the source, and listed once", () => {
  expect(listed.filter((code) => !source.includes(`"${code}"`))).toEqual([]);
  expect(listed).toEqual([...new Set(listed)].sort());
});
