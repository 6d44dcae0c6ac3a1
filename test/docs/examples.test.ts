// @module-tag slow
// Checks every example of the docs, and of the released docs. The plugin tutorial is also run whole, by
// packaging/authoring.test.ts.
import { execFile } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { BIN, KEY, provider_server } from "../../packages/cli/test/support/index.ts";
import { validate_config, validate_defaults } from "../../packages/config/src/file/schema.ts";
import { parse_data } from "../../packages/config/src/file/source.ts";
import { temp_folder } from "../support/index.ts";
import { blocks_of, PAGES, RELEASED, ROOT, read } from "./blocks.ts";

const ALL = [...PAGES.flatMap((page) => blocks_of(page)), ...RELEASED];
const written_in = (...languages) => ALL.filter(({ language }) => languages.includes(language));

/** Part of a file of this repository, which is type-checked and tested where it lies. */
const is_excerpt = ({ file }) => file?.startsWith("examples/");
const SOURCES = written_in("ts", "tsx")
  .filter((block) => !is_excerpt(block))
  .map((block, index) => ({ ...block, path: `${block.page}/${block.file ?? `${index}.${block.language}`}` }));

/** A block is a program of its own if it says what it prints, or is on one of these pages. */
const RUN =
  /^(released\/)?(README|packages\/plugin-api\/README)\.md|^released\/docs\/(plugin-reference|agents|sessions)/;
const PROGRAMS = SOURCES.filter(
  ({ page, prints, code }) => (RUN.test(page) || prints.length > 0) && !/^export /m.test(code),
);

/** One example is a sandbox's `open` method alone. */
const as_module = (code) =>
  code.replace(/^async open\(.*/ms, '({ $& }) satisfies Pick<import("@downcity/workspace").Sandbox, "open">;');

/** Runs Node in a project that holds the examples, and can import what the checkout can. */
function node(args, { files, env } = {}) {
  const sources = Object.fromEntries(SOURCES.map(({ path, code }) => [path, as_module(code)]));
  const cwd = temp_folder({ "package.json": '{ "type": "module" }', "shop/README.md": "", ...sources, ...files });
  symlinkSync(join(ROOT, "node_modules"), join(cwd, "node_modules"));
  return promisify(execFile)(process.execPath, args, { cwd, env: { ...process.env, ...env } });
}

test.each(PROGRAMS)("$name runs, and prints what it says", async ({ path, code, prints }) => {
  const reply = "The provider's answer.";
  const server = await provider_server([reply]);
  const env = { ANTHROPIC_BASE_URL: `${server.url}/v1`, ANTHROPIC_API_KEY: KEY };
  const { stdout, stderr } = await node([path], { env });
  if (code.includes("@ai-sdk/anthropic")) expect(stdout).toContain(reply);
  expect(stderr).toBe("");
  for (const text of prints) expect(stdout).toContain(text);
});

test("every example in TypeScript type-checks against the built packages", { timeout: 300_000 }, async () => {
  const compilerOptions = { moduleDetection: "force", noUncheckedIndexedAccess: false, customConditions: [] };
  const files = {
    "given.d.ts": read("test/docs/given.d.ts"),
    "tsconfig.json": JSON.stringify({ extends: join(ROOT, "tsconfig.json"), compilerOptions, include: ["."] }),
  };
  const { stdout, stderr } = await node(["node_modules/typescript/bin/tsc"], { files }).catch((error) => error);
  // An example need not give its parameters types.
  expect((stdout + stderr).replace(/^.*error TS70(06|31):.*\n/gm, "")).toBe("");
  expect(SOURCES.length).toBeGreaterThan(60);
});

test.each(ALL.filter(is_excerpt))("$name is part of $file", ({ file, code }) => {
  const unindented = (text) => text.replace(/^ +/gm, "");
  expect(unindented(read(file))).toContain(unindented(code.slice(code.indexOf("\n") + 1)));
});

test.each(written_in("yaml"))("$name is a valid config, or part of one", ({ name, code }) => {
  // Several `model` lines are ways to choose from.
  for (const value of code.split(/(?<=^model.*\n)(?=model)/m).map((text) => parse_data({ path: name, text }))) {
    // A list is of plugins, and an agent's keys may stand at the top, as they do in the user's defaults.
    const config = Array.isArray(value) ? { plugins: value } : value;
    const validate = config.agents ? validate_config : validate_defaults;
    expect(() => validate(name, config)).not.toThrow();
  }
});

test.each(written_in("json"))("$name is JSON", ({ code }) => {
  expect(JSON.parse(code)).toBeTypeOf("object");
});

test("every `downcity` command in a shell example exists, and has the flags that it is given", async () => {
  const lines = written_in("sh", "console").flatMap(({ code }) => code.match(/(?<=^|\$ |\| )downcity .*/gm) ?? []);
  const helps = new Map();
  const help = async (words) => {
    if (!helps.has(String(words))) helps.set(String(words), (await node([BIN, ...words, "--help"])).stdout);
    return helps.get(String(words));
  };
  for (const line of lines) {
    const [, ...words] = line
      .replace(/"[^"]*"|'[^']*'/g, "_")
      .split(/ +[#|>&]/)[0]
      .trim()
      .split(/ +/);
    const command = [];
    for (const word of words) {
      if (!(await help(command)).split("Commands:")[1]?.match(new RegExp(`^  ${word.replace(/\W/g, ".")}\\b`, "m")))
        break;
      command.push(word);
    }
    if (/^[a-z]+$/.test(words[0] ?? "")) expect(command, line).not.toEqual([]);
    const known = await help(command.length > 0 ? command : ["chat"]);
    for (const flag of words.filter((word) => /^--?\w/.test(word))) expect(known, line).toContain(flag);
  }
  expect(lines.length).toBeGreaterThan(20);
});
