import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { canonical } from "../../src/files/paths.ts";

const DEEP = `${"a/".repeat(50_000)}z`;

function make_links() {
  const root = temp_folder();
  mkdirSync(join(root, "real"));
  symlinkSync("real", join(root, "link"));
  return root;
}

test.each([
  ["under a link", "link/new/file", "real/new/file"],
  ["with doubled slashes", "link//new//file", "real/new/file"],
  ["that comes back up to a link", "new/../link/file", "real/file"],
  ["of very many folders", `link/${DEEP}`, `real/${DEEP}`],
])("canonical follows the links of a missing path %s", (_, path, expected) => {
  const root = make_links();
  const links = [];
  expect(canonical(`${root}/${path}`)).toBe(join(root, expected));
  expect(canonical(`${root}/${path}`, links)).toBe(join(root, expected));
  expect(links).toEqual([join(root, "link")]);
});

test("canonical goes up from where a link leads, as the system does", () => {
  const root = make_links();
  mkdirSync(join(root, "real/inner"));
  symlinkSync("real/inner", join(root, "inner"));
  symlinkSync("inner/..", join(root, "up"));
  for (const links of [undefined, []]) expect(canonical(join(root, "up/new"), links)).toBe(join(root, "real/new"));
});
