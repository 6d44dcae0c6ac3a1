import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bundle } from "../../scripts/bundle.ts";
import { temp_folder } from "../support/index.ts";
import { manifests_in, ROOT, read_json } from "./support.ts";

test("a package's own modules are bundled, and its libraries stay outside", async () => {
  const folder = temp_folder({
    "package.json": JSON.stringify({ exports: { "./a": { "@downcity/source": "./src/a/index.ts" } } }),
    "src/a/index.ts": 'export { value } from "library"; export { own } from "../own.ts";',
    "src/own.ts": 'export const own = "our text";',
    "node_modules/library/package.json": JSON.stringify({ name: "library", type: "module" }),
    "node_modules/library/index.js": 'export const value = "their text";',
  });
  await bundle(folder);
  const built = readFileSync(join(folder, "dist/a/index.js"), "utf8");
  expect(built).toContain('"our text"');
  expect(built).toContain('from "library"');
  expect(built).not.toContain("their text");
});

test("@downcity/agent depends on exactly what its parts depend on, in the same ranges", () => {
  const agent = read_json(ROOT, "packages/agent/package.json");
  const parts = manifests_in(ROOT).filter(({ name }) => name in agent.devDependencies);
  const listed = (manifests, field) => {
    const entries = manifests.flatMap((manifest) => Object.entries(manifest[field] ?? {}));
    return new Set(entries.filter(([name]) => !(name in agent.devDependencies)).map((entry) => entry.join("@")));
  };
  for (const field of ["dependencies", "peerDependencies"]) {
    expect(listed([agent], field), field).toEqual(listed(parts, field));
  }
});

test("the command ships every first-party plugin", () => {
  const { peerDependencies, peerDependenciesMeta } = read_json(ROOT, "packages/cli/package.json");
  for (const folder of readdirSync(join(ROOT, "plugins"))) {
    const { name } = read_json(ROOT, "plugins", folder, "package.json");
    expect([name in peerDependencies, peerDependenciesMeta[name]], name).toEqual([true, { optional: true }]);
  }
});
