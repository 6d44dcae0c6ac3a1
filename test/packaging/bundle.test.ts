import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bundle } from "../../scripts/bundle.ts";
import { temp_folder } from "../support/index.ts";

test("a library is taken in only where it is named, with its own dependencies and their licences", async () => {
  const library = (name, code) => ({
    [`node_modules/${name}/package.json`]: JSON.stringify({ name, version: "1.0.0", type: "module" }),
    [`node_modules/${name}/index.js`]: code,
    [`node_modules/${name}/LICENSE`]: `The terms of ${name}.`,
  });
  const exports = { "./a": { "@downcity/source": "./src/a/index.ts" }, "./b": { "@downcity/source": "./src/b.ts" } };
  const folder = temp_folder({
    "package.json": JSON.stringify({ exports }),
    "src/a/index.ts": 'export { value } from "wanted"; export { other } from "other";',
    "src/b.ts": 'export { value } from "wanted";',
    ...library("wanted", 'export { value } from "inner";'),
    ...library("inner", 'export const value = "from inner";'),
  });
  await bundle(folder, { wanted: ["src/a"] });
  const built = (name) => readFileSync(join(folder, "dist", name), "utf8");
  expect(built("a/index.js")).toContain('"from inner"');
  expect(built("a/index.js")).toContain('from "other"');
  expect(built("b.js")).toContain('from "wanted"');
  expect(built("THIRD-PARTY-LICENSES.txt")).toMatch(/The terms of inner.*The terms of wanted/s);
});
