import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { check_plugin, test_host } from "@downcity/agent/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import skills from "../src/index.ts";

const skill = (name, description = `About ${name}.`, body = `Steps for ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`;
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const instruction_of = ({ prompt }) => (prompt[0].role === "system" ? prompt[0].content : "");

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(skills)).resolves.toBeUndefined();
});

describe.each(["the project", "the home folder"])("skills in %s", (place) => {
  async function host_with(files, { options, ...rest } = {}) {
    const inside = place === "the project";
    const home = temp_folder(inside ? {} : under("skills", files));
    vi.stubEnv("HOME", home);
    const host = await test_host({
      plugins: [skills({ ...(inside ? {} : { paths: ["~/skills"] }), ...options })],
      files: inside ? under(".agents/skills", files) : {},
      ...rest,
    });
    onTestFinished(() => host.dispose().then(() => vi.unstubAllEnvs()));
    return { ...host, folder: inside ? join(host.path, ".agents/skills") : join(home, "skills") };
  }

  test("the instruction has names and descriptions; bodies and files come on demand", async () => {
    const files = {
      "pdf/SKILL.md": skill("pdf"),
      "pdf/references/forms.md": "All about forms.",
      "pdf/logo.png": Buffer.from("AAAA", "base64"),
      "office/excel/SKILL.md": skill("excel"),
      "release/SKILL.md": skill("release", "Ships.\ndisable-model-invocation: true"),
    };
    const replies = [{ calls: [{ name: "skills_load", input: { name: "pdf" } }] }, "Done."];
    const host = await host_with(files, { replies });
    const { events } = await host.prompt("Fill in the form.");
    const [first, second] = host.model.requests.map(instruction_of);
    expect(first).toContain("- excel: About excel.\n- pdf: About pdf.");
    expect(first).not.toMatch(/Steps for|release/);
    expect(second).toBe(first);
    const { output } = events.find((event) => event.type === "tool_result");
    expect(output).toMatch(/^Steps for pdf\..*- logo\.png\n- references\/forms\.md$/s);

    const read = (path) => host.call("skills_read", { name: "pdf", path });
    expect(await read("./references\\forms.md")).toBe("All about forms.");
    expect((await read("logo.png")).parts).toEqual([{ type: "image", data: "AAAA", media_type: "image/png" }]);
    expect(await host.call("skills_load", { name: "release" })).toBe("Steps for release.");
    await expect(read("nope.md")).rejects.toMatchObject({ code: "FILE_NOT_FOUND" });
    await expect(host.call("skills_load", { name: "word" })).rejects.toMatchObject({ code: "SKILL_NOT_FOUND" });
  });

  test("nothing outside a skill's folder is read", async () => {
    const host = await host_with({ "pdf/SKILL.md": skill("pdf"), "pdf-private/key": "secret" });
    const key = join(host.folder, "pdf-private/key");
    symlinkSync(key, join(host.folder, "pdf/file"));
    symlinkSync("../pdf-private", join(host.folder, "pdf/folder"));
    for (const path of [
      "../pdf-private/key",
      "a/../../pdf-private/key",
      "..\\pdf-private\\key",
      key,
      "file",
      "folder/key",
    ]) {
      await expect(host.call("skills_read", { name: "pdf", path })).rejects.toMatchObject({
        code: "PATH_OUTSIDE_SKILL",
      });
    }
    expect(await host.call("skills_load", { name: "pdf" })).toBe("Steps for pdf.");
  });

  test("broken skills hide no other, and each is reported once", async () => {
    const warnings = [];
    const files = {
      "a/SKILL.md": "# No fields",
      "b/SKILL.md": "---\nname: b\n---\n",
      "c/SKILL.md": '---\nname: c\ndescription: "unclosed\n---\n',
      "d/SKILL.md": skill("d", "Big.", "x".repeat(2000)),
      "good/SKILL.md": skill("good"),
      "twin/SKILL.md": skill("good", "Another.", "Other steps."),
      "western/SKILL.md": Buffer.from(skill("western", "Café."), "latin1"),
    };
    const on_log = (entry) => entry.level === "warn" && warnings.push(entry.message);
    const host = await host_with(files, { options: { max_file_bytes: 1000 }, replies: () => "Hi.", on_log });
    await host.prompt("One.");
    await host.prompt("Two.");
    const { skills, problems } = await host.call("skills_list");
    expect(skills.map(({ name }) => name)).toEqual(["good", "western"]);
    const causes = ["between two lines", "no `description`", "valid YAML", "max_file_bytes", "also named", "not UTF-8"];
    expect(problems.map(({ message }) => message)).toEqual(causes.map((cause) => expect.stringContaining(cause)));
    expect(warnings).toEqual(problems.map(({ path, message }) => `${path}: ${message}`));
  });

  const clean = skill("报告", "Use when: asked for 报告.", "One.\n\n---\nTwo.");
  test.each([
    ["as it is", clean],
    ["with a BOM and CRLF", `\uFEFF${clean.replaceAll("\n", "\r\n")}`],
    ["as UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
    ["with a blank line first and spaces after the fences", `\n${clean.replace("---\n", "--- \n")}`],
    ["with no-break spaces", clean.replaceAll(" ", "\u00A0")],
    ["with its description wrapped", clean.replace("asked for", "asked\n    for")],
    [
      "with its description wrapped after the colon, and CRLF",
      clean.replace("when: ", "when:\n\t").replaceAll("\n", "\r\n"),
    ],
    ["with its description wrapped and not indented", clean.replace("asked for", "asked\nfor")],
    ["with its description on the next line", clean.replace(" Use when: asked for", "\n  Use when: asked\n  for")],
    ["with a folded description", clean.replace("Use when: asked", ">\n  Use when:\n  asked")],
  ])("a SKILL.md saved %s reads the same", async (_, text) => {
    const host = await host_with({ "report/SKILL.md": text });
    expect(await host.call("skills_list")).toMatchObject({
      skills: [{ name: "报告", description: "Use when: asked for 报告." }],
      problems: [],
    });
    expect(await host.call("skills_load", { name: "报告" })).toBe("One.\n\n---\nTwo.");
  });

  test("links that loop, and too many skills, end with a report", async () => {
    const host = await host_with(
      { "a/SKILL.md": skill("a"), "b/SKILL.md": skill("b") },
      { options: { max_skills: 1, max_folders: 20 } },
    );
    for (const name of ["x", "y", "z"]) symlinkSync(".", join(host.folder, name));
    const { skills, problems } = await host.call("skills_list");
    expect(skills).toHaveLength(1);
    expect(JSON.stringify(problems)).toMatch(/max_skills.*max_folders/);
  });
});

test("a skill written during a turn is offered from the next turn on", async () => {
  const write = { name: "write", input: { file_path: ".agents/skills/new/SKILL.md", content: skill("new") } };
  await using host = await test_host({ plugins: [skills], replies: [{ calls: [write] }, "Written.", "Seen."] });
  await host.prompt("Write a skill.");
  await host.prompt("And now?");
  expect(host.model.requests.map((request) => instruction_of(request).includes("- new:"))).toEqual([
    false,
    false,
    true,
  ]);
});

test("a linked skill counts once, and a link out of the project is not followed", async () => {
  await using host = await test_host({ plugins: [skills], files: { ".agents/skills/pdf/SKILL.md": skill("pdf") } });
  mkdirSync(join(host.path, ".claude/skills"), { recursive: true });
  symlinkSync("../../.agents/skills/pdf", join(host.path, ".claude/skills/pdf"));
  symlinkSync(temp_folder({ "SKILL.md": skill("outer") }), join(host.path, ".claude/skills/outer"));
  expect(await host.call("skills_list")).toMatchObject({
    skills: [{ name: "pdf", path: ".agents/skills/pdf" }],
    problems: [{ path: ".claude/skills/outer" }],
  });
});

test("a folder in `paths` that is missing is a problem, unless it is a usual one", async () => {
  await using host = await test_host({ plugins: [skills({ paths: [".agents/skills", "skils"] })] });
  const { problems } = await host.call("skills_list");
  expect(problems).toEqual([{ path: "skils", message: expect.stringContaining("no such folder") }]);
});
