import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { check_plugin, test_host } from "@downcity/agent/testing";
import { expect, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import agents_md from "../src/index.ts";

const instructions_of = ({ model }) =>
  model.requests.map(({ prompt }) => (prompt[0].role === "system" ? prompt[0].content : ""));

async function instruction_for(files, options, prepare) {
  await using host = await test_host({ plugins: [agents_md(options)], files, replies: ["Hi."] });
  prepare?.(host.path);
  expect(await host.prompt("Hello.")).toMatchObject({ success: true });
  return instructions_of(host)[0];
}

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(agents_md)).resolves.toBeUndefined();
});

test("the root's file comes first, and each nested one says what it governs", async () => {
  const text = await instruction_for({
    "AGENTS.md": "Use pnpm.",
    "api/v1/AGENTS.md": "Frozen.",
    "web/AGENTS.md": "Use tabs.",
    ".github/AGENTS.md": "Pin actions.",
    "empty/AGENTS.md": "\n",
    "node_modules/left-pad/AGENTS.md": "Not ours.",
    "build/AGENTS.md": "Not ours.",
    ".gitignore": "build\n/AGENTS.md",
  });
  expect([...text.matchAll(/governs="(.*)">\n(.*)/g)].map((match) => match.slice(1))).toEqual([
    ["the whole project", "Use pnpm."],
    [".github/", "Pin actions."],
    ["web/", "Use tabs."],
    ["api/v1/", "Frozen."],
  ]);
});

test("a project with none gets no instruction", async () => {
  expect(await instruction_for({ "README.md": "Hi." })).not.toContain("Project instructions");
});

test("of several names, each folder counts the first that it has", async () => {
  const files = {
    "AGENTS.md": "One.",
    "CLAUDE.md": "Shadowed.",
    "a/CLAUDE.md": "Two.",
    "b/AGENTS.md": "Three.",
    "b/CLAUDE.md": "Shadowed.",
  };
  const text = await instruction_for(files, { names: ["AGENTS.md", "CLAUDE.md"] });
  expect(text).toMatch(/One\..*Two\..*Three\./s);
  expect(text).not.toContain("Shadowed");
});

test("what does not fit is named, and a cut splits no character", async () => {
  const nested = Object.fromEntries(["a", "b", "c", "d"].map((folder) => [`${folder}/AGENTS.md`, "Nested rule."]));
  const text = await instruction_for({ "AGENTS.md": "😀".repeat(100), ...nested }, { max_bytes: 10, max_files: 3 });
  expect(text).toContain(">\n😀😀\n[Cut short here.]");
  expect(text).toContain("- AGENTS.md\n- a/AGENTS.md\n- b/AGENTS.md\n- 2 more");
  expect(text).not.toContain("Nested rule.");
  expect(await instruction_for({ "AGENTS.md": "Far too long." }, { max_file_bytes: 5 })).toMatch(
    /folder:\n- AGENTS.md/,
  );
});

test("the text holds still within a turn and follows edits between turns, on one search", async () => {
  const edit = {
    name: "edit",
    input: { file_path: "web/AGENTS.md", edits: [{ old_text: "tabs", new_text: "spaces" }] },
  };
  await using host = await test_host({
    plugins: [agents_md],
    files: { "web/AGENTS.md": "Use tabs." },
    replies: ["Hi.", { calls: [edit] }, "Written.", "Seen."],
  });
  const find = vi.spyOn(host.workspace.files, "find");
  for (const query of ["Hello.", "Change the rule.", "And now?"]) await host.prompt(query);
  const [first, ...later] = instructions_of(host);
  expect(first).toContain("Use tabs.");
  expect(later).toEqual([first, first, first.replace("Use tabs.", "Use spaces.")]);
  expect(find).toHaveBeenCalledOnce();
});

test("a BOM, CRLF and UTF-16 change nothing, and another encoding is pointed out", async () => {
  const clean = "# 规则\n\nUse pnpm.\n";
  const expected = await instruction_for({ "AGENTS.md": clean });
  for (const encoding of ["utf8", "utf16le"]) {
    const saved = Buffer.from(`\uFEFF${clean.replaceAll("\n", "\r\n")}`, encoding);
    expect(await instruction_for({ "AGENTS.md": saved })).toBe(expected);
  }
  expect(await instruction_for({ "AGENTS.md": Buffer.from("Café rules.", "latin1") })).toMatch(/not UTF-8.*rules\./s);
});

test("a link is followed within the project, and never out of it", async () => {
  const link = (target, at) => (path) => symlinkSync(target, join(path, at));
  expect(await instruction_for({ "CLAUDE.md": "Shared." }, {}, link("CLAUDE.md", "AGENTS.md"))).toContain("Shared.");
  expect(await instruction_for({ "a/CLAUDE.md": "Shared." }, {}, link("CLAUDE.md", "a/AGENTS.md"))).toContain(
    "Shared.",
  );
  const outside = join(temp_folder({ key: "secret" }), "key");
  const text = await instruction_for({ "web/AGENTS.md": "Use tabs." }, {}, link(outside, "AGENTS.md"));
  expect(text).toMatch(/AGENTS.md could not be read.*Use tabs\./s);
  expect(text).not.toContain("secret");
});
