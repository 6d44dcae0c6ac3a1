import { define_plugin } from "@downcity/plugin-api";
import { expect, test } from "vitest";
import { setup, sh, write } from "./support.ts";

const ASK = { mode: "ask" };

async function always(host, call) {
  const { approval } = await host.make(call);
  await host.approve({ always: true });
  return approval.always_allows;
}

test('"always" is for that command alone, also when it is answered after a restart, until it is withdrawn', async () => {
  await using host = await setup(ASK, { files: { "src/a": "" } });
  expect((await host.make(sh("git status"))).approval.always_allows).toBe("shell_exec: git status");
  await host.restart();
  await host.approve({ always: true });
  await host.restart();
  expect(await host.verdict(sh("git status", { timeout_ms: 60_000 }))).toBe("allow");
  const others = [
    "rm -rf src",
    "git status && rm x",
    "git status $(rm x)",
    "git status > a",
    "env X=1 sh -c 'git status'",
  ];
  for (const cmd of [...others, "git status -s", "cd src; git status"]) expect(await host.verdict(sh(cmd))).toBe("ask");
  expect(await host.verdict(sh("git status", { workdir: "src" }))).toBe("ask");

  expect(await always(host, sh("git status && ls; pwd"))).toBe("shell_exec: ls, and shell_exec: pwd");
  expect((await host.command("permissions")).text).toContain("1. `shell_exec: git status`\n2. `shell_exec: ls`");
  expect((await host.command("permissions", "forget 1")).text).toContain("git status");
  expect([await host.verdict(sh("git status")), await host.verdict(sh("pwd"))]).toEqual(["ask", "allow"]);
  await host.command("permissions", "forget all");
  expect(await host.verdict(sh("pwd"))).toBe("ask");
});

test("a command that depends on its line is remembered only with it", async () => {
  await using host = await setup(ASK, { files: { "build/a": "" } });
  for (const line of ["cd build && rm -f *", "echo true | sh"]) {
    expect(await always(host, sh(line))).toBe(`shell_exec: ${line}`);
    expect(await host.verdict(sh(line))).toBe("allow");
  }
  for (const line of ["rm -f *", "echo false | sh"]) expect(await host.verdict(sh(line))).toBe("ask");
});

test("an edit is remembered by its file, and any other call by all of its input", async () => {
  const ship = { description: "Ship.", input: { type: "object" }, approval: true, execute: () => "done" };
  await using host = await setup(ASK, { tools: { ship } });
  expect(await always(host, write("./a"))).toBe("write: a");
  expect([await host.verdict(write("a")), await host.verdict(write("b"))]).toEqual(["allow", "ask"]);
  await host.command("auto");
  const to = (stage) => ({ name: "ship", input: { stage } });
  await always(host, to("test"));
  expect([await host.verdict(to("test")), await host.verdict(to("live"))]).toEqual(["allow", "ask"]);
});

test("nothing is remembered from a plain yes, from a refusal, or when another plugin asks too", async () => {
  const guard = define_plugin({
    name: "guard",
    before_tool: ({ input }) => (input.file_path === "b" ? "ask" : "allow"),
  });
  const answers = [true, { approved: false, always: true }, { approved: true, always: true }];
  await using host = await setup(ASK, { plugins: [guard], on_approval: () => answers.shift() });
  for (const path of ["a", "a", "b"]) await host.make(write(path));
  expect([answers, (await host.command("permissions")).text]).toEqual([
    [],
    expect.stringContaining("Nothing is always"),
  ]);
});

test("a deny goes over what was remembered", async () => {
  await using host = await setup(ASK);
  await always(host, write("a"));
  const { default: permissions } = await import("../src/index.ts");
  await host.restart({ plugins: [permissions({ rules: [{ deny: { path: "a" } }] })] });
  expect(await host.verdict(write("a"))).toBe("deny");
});
