import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { ConfigText } from "../../src/plugins/config-text.ts";

function edited(text, edit, name = "downcity.config.yaml") {
  const path = join(temp_folder({ [name]: text }), name);
  const config = new ConfigText(path);
  edit(config);
  config.save();
  return readFileSync(path, "utf8");
}

const add = (config) => config.put("a", { use: "@x/y" });

test.each([
  ["agents:\n  a:\n", 'agents:\n  a:\n    plugins:\n      - "@x/y"\n'],
  ["agents:\n    a:\n        plugins: []\n", 'agents:\n    a:\n        plugins:\n            - "@x/y"\n'],
  ["agents: { a: { plugins: [ b ] } } # Mine.\n", 'agents: { a: { plugins: [ b, "@x/y" ] } } # Mine.\n'],
  [
    "\uFEFF# 说明\r\nagents:\r\n  a:\r\n    plugins:\r\n      - b # Why.\r\n",
    '\uFEFF# 说明\r\nagents:\r\n  a:\r\n    plugins:\r\n      - b # Why.\r\n      - "@x/y"\r\n',
  ],
])("a plugin is added to %j, and the rest stays", (before, after) => {
  expect(edited(before, add)).toBe(after);
});

test("JSON stays JSON", () => {
  const text = edited('{\n\t"agents": { "a": {} }\n}', add, "downcity.config.json");
  expect(text).toBe(`${JSON.stringify({ agents: { a: { plugins: ["@x/y"] } } }, null, "\t")}\n`);
});

test("the comment above a removed entry stays", () => {
  const before = "agents:\n  a:\n    plugins:\n      - b\n      # - off\n      - c\n";
  const after = edited(before, (config) => config.remove(config.entries()[1]));
  expect(after).toBe("agents:\n  a:\n    plugins:\n      - b\n      # - off\n");
});

test.each([
  "agents:\n  b: &b { plugins: [p] }\n  a: { <<: *b }\n",
  "agents:\n  b: &b { max_steps: 1 }\n  a: *b\n",
  "agents:\n  a: &a { plugins: [p] }\n  b: *a\n",
  "agents:\n  a: { plugins: &p [p] }\n  b: { plugins: *p }\n",
])("a list that agents share is not edited: %j", (text) => {
  expect(() => edited(text, add)).toThrow("Edit it by hand");
});
