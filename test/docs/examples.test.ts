// @module-tag slow
import { execFile } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { KEY, provider_server } from "../../packages/cli/test/support/index.ts";
import { temp_folder } from "../support/index.ts";
import { blocks_of } from "./blocks.ts";

/** Each `ts` block of these pages is a program of its own. The tutorial is run whole by packaging/authoring.test.ts. */
const RUN = [
  "README.md",
  "docs/plugin-reference.md",
  "docs/agents.md",
  "docs/sessions.md",
  "packages/plugin-api/README.md",
];
/** These hold fragments, or need a provider's key, and are only type-checked. See given.d.ts. */
const TYPE_CHECKED = [
  "docs/groups.md",
  "docs/workspace.md",
  "docs/editors-and-mcp.md",
  "docs/isolated-plugins.md",
  "packages/workspace/README.md",
];

const ROOT = join(import.meta.dirname, "../..");

const examples_of = (page) =>
  blocks_of(page)
    .filter(({ language }) => language === "ts")
    .map((block, index) => ({ ...block, name: `${page}/${index + 1}.ts` }));

/** Runs Node in a project that holds these examples, and can import what the checkout can. */
function node_with(examples, args, { files, env } = {}) {
  const sources = Object.fromEntries(examples.map(({ name, code }) => [name, code]));
  const cwd = temp_folder({ "package.json": '{ "type": "module" }', "shop/README.md": "", ...sources, ...files });
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  return promisify(execFile)(process.execPath, args, { cwd, env: { ...process.env, ...env } });
}

test.each([...RUN, ...TYPE_CHECKED])("%s has examples", (page) => {
  expect(examples_of(page)).not.toEqual([]);
});

test.each(RUN.flatMap(examples_of))("$name runs, and prints what it says", async (example) => {
  const reply = "The provider's answer.";
  const server = await provider_server([reply]);
  const env = { ANTHROPIC_BASE_URL: `${server.url}/v1`, ANTHROPIC_API_KEY: KEY };
  const { stdout, stderr } = await node_with([example], [example.name], { env });
  if (example.code.includes("@ai-sdk/anthropic")) expect(stdout).toContain(reply);
  expect(stderr).toBe("");
  for (const text of example.prints) expect(stdout).toContain(text);
});

test("every example type-checks", { timeout: 300_000 }, async () => {
  const compilerOptions = { moduleDetection: "force", noImplicitAny: false };
  const files = {
    "given.d.ts": readFileSync(join(import.meta.dirname, "given.d.ts")),
    "tsconfig.json": JSON.stringify({ extends: join(ROOT, "tsconfig.json"), compilerOptions, include: ["."] }),
  };
  const examples = [...RUN, ...TYPE_CHECKED].flatMap(examples_of);
  const { stdout, code } = await node_with(examples, ["node_modules/typescript/bin/tsc"], { files }).catch(
    (error) => error,
  );
  expect([stdout, code]).toEqual(["", undefined]);
});
