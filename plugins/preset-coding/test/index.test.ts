// @module-tag slow
import { execSync } from "node:child_process";
import { test_host } from "@downcity/agent/testing";
import { LocalSandbox } from "@downcity/sandbox-local";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import coding from "../src/index.ts";

const replies = () => "Done.";
const system_of = ({ prompt }) => prompt[0].content;

test("the model is told where it is, and that stays the same for the session, across a restart too", async () => {
  const files = {
    "CLAUDE.md": "Use tabs.",
    ...Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`文件 ${n}.txt`, ""])),
  };
  await using host = await test_host({ plugins: [coding()], files, sandbox: new LocalSandbox(), replies });
  execSync("git init --quiet --initial-branch topic", { cwd: host.path });
  await host.prompt("Hi");
  await host.call("write", { file_path: "A-new.txt", content: "" });
  await host.restart();
  await host.prompt("Again");
  const [first, second] = host.model.requests.map(system_of);
  expect(second).toBe(first);
  for (const fact of [`Folder: ${host.path}`, "System: Linux", "topic", "文件 1.txt", "(and 11 more)", "Use tabs."])
    expect(first).toContain(fact);
  expect(first).toMatch(/Date: \d{4}-\d\d-\d\d\n/);
});

test("its first request is at most 3,000 tokens, by OpenAI's tokenizer", async () => {
  await using host = await test_host({ plugins: [coding()], sandbox: new LocalSandbox(), replies });
  await host.prompt("Hi");
  const { prompt, tools } = host.model.requests[0];
  expect(tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["shell_exec", "subagent_run", "todo_write", "ask_user"]),
  );
  expect(countTokens(JSON.stringify({ prompt, tools }))).toBeLessThanOrEqual(3000);
});

test("with no shell it gives the folder and the date, and options reach each plugin or leave it out", async () => {
  const files = { "AGENTS.md": "Not this.", "RULES.md": "This." };
  await using host = await test_host({
    plugins: [coding({ todo: false, agents_md: { names: ["RULES.md"] } })],
    files,
    replies,
  });
  await host.prompt("Hi");
  expect(system_of(host.model.requests[0])).toMatch(/Folder: .*\nDate: [\d-]+\n\n.*This\./s);
  expect(host.agent.plugins.list().map(({ name }) => name)).not.toContain("todo");
  expect(() => coding({ todos: false })).toThrow("`todos`");
});

test("the error for a preset that was not called says to call it", async () => {
  await expect(test_host({ plugins: [coding] })).rejects.toThrow("calling a preset, as in coding()");
});
