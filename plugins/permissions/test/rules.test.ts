import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { check_plugin } from "@downcity/agent/testing";
import { define_plugin } from "@downcity/plugin-api";
import { expect, test } from "vitest";
import permissions from "../src/index.ts";
import { judge_lines, setup, sh, write } from "./support.ts";

async function expect_verdicts(options, lines_by_verdict) {
  const wanted = Object.entries(lines_by_verdict).flatMap(([verdict, lines]) => lines.map((line) => [line, verdict]));
  expect(await judge_lines(options, Object.values(lines_by_verdict).flat())).toEqual(Object.fromEntries(wanted));
}

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(permissions)).resolves.toBeUndefined();
});

test("an allowed command lets nothing else through with it", async () => {
  const rules = [{ allow: { command: ["git status", "head *", "npm run test*", "find", "env"] } }];
  await expect_verdicts(
    { mode: "ask", rules },
    {
      allow: [
        ...["git status", "git  'status' --short # rm x", "git status 2>&1 | head -3", "git status 2>/dev/null"],
        ...["(git status; git status)", 'head "$(git status)"', "head <<'E'\n$(rm x)\nE", "npm run test:quick"],
        ...["find . -name '*.ts'", "env", "head < a"],
      ],
      ask: [
        ...["git status && rm x", "git status $(rm x)", "git status > a", "env X=1 sh -c 'git status'", "env rm x"],
        ...["git status; rm x", "git status\nrm x", "git status & rm x", "git status | sh", "git status `rm x`"],
        ...["git status <(rm x)", "git status >> a", "git status >& a", "{ git status; } > a", "git status <> a"],
        ...["PATH=. git status", "PATH=.; git status", "for PATH in .; do git status; done", "./git status"],
        ...["git() { rm x; }; git status", "head <<E\n$(rm x)\nE", "git status `echo \\`rm x\\``", "git statusx"],
        ...[
          "git status &>/dev/null rm x",
          "git status $'\\'; rm x; #'",
          "git status 'open",
          "git status $(",
          "$X status",
        ],
        ...["git -c core.pager=x status", "find . -exec rm {} +", "git status $((x))", "git status $\u007bx:-$(rm x)}"],
        `git status ${"$(".repeat(5000)}${")".repeat(5000)}`,
      ],
    },
  );
});

test("a denied command is found wherever it stands, and what cannot be read is asked about", async () => {
  const rules = [{ allow: { command: "git" } }, { deny: { command: ["git push", "rm"] } }];
  await expect_verdicts(
    { rules },
    {
      allow: ["git pull", "echo rm", "for f in *.ts; do wc $f; done", "sh build.sh", "echo $((1 + 2)) > a"],
      deny: [
        ...["git push", "git -C a push -f", "/bin/rm x", "\\rm x", "r''m x", "ls && X=1 rm x", "echo $(rm x)"],
        ...["env X=1 sh -c 'ls; rm x'", "bash -lc \"eval 'rm x'\"", "ls | xargs -n1 rm", "find . -exec rm {} +"],
        ...["f() { rm x; }", "timeout 5 git push", "bash -o pipefail -c 'rm x'", "time rm x"],
      ],
      ask: [
        "$X x",
        "r? x",
        "env $X x",
        "{rm,x}",
        'sh -c "$X"',
        "echo rm x | sh",
        'eval "$X"',
        "if true; then",
        "sh <<E\nrm x\nE",
      ],
    },
  );
});

test("with no rules, auto mode asks about nothing", async () => {
  await expect_verdicts({}, { allow: ["rm -rf x", "$X", "if"] });
});

test("the first rule that matches decides, unless one denies", async () => {
  const rules = [{ allow: { command: "ls" } }, { ask: { tool: "shell_*" } }, { deny: { command: "ls -R" } }];
  await expect_verdicts({ rules }, { allow: ["ls"], ask: ["pwd", "ls; pwd"], deny: ["ls -R"] });
});

const files = { "secrets/k": "the key", "src/a.pem": "the key", "src/a.ts": "no key", "notes/n": "a key" };
const guarded = { rules: [{ deny: { path: ["secrets/**", "*.pem"] } }, { ask: { path: "notes" } }] };

test("a path rule holds however the path is written, in file tools and in commands", async () => {
  await using host = await setup(guarded, { files });
  symlinkSync("secrets", join(host.path, "link"));
  const absolute = join(host.path, "secrets/k");
  const read = (file_path) => ({ name: "read", input: { file_path } });
  const calls = [
    ...["./secrets/k", absolute, "src/../secrets/k", "link/k", "src/a.pem", "SECRETS/k"].map(read),
    ...[write("secrets/.new"), { name: "grep", input: { query: "key", path: "secrets" } }],
    ...["cat ./secrets/k", `cat ${absolute}`, "cat secrets/*", "wc < secrets/k", "dd if=secrets/k"].map((it) => sh(it)),
    ...[sh("cd src && cat ../secrets/k"), sh("cat ../secrets/k", { workdir: "src" }), sh("ls", { workdir: "secrets" })],
  ];
  for (const call of calls) expect([call, await host.verdict(call)]).toEqual([call, "deny"]);
  expect([await host.verdict(read("notes/n")), await host.verdict(read("src/a.ts"))]).toEqual(["ask", "allow"]);
});

test("searches and plugins' tools leave out the files that rules guard", async () => {
  const execute = async (_, { files }) => [
    await files.find("*"),
    await files.read_text("secrets/k").catch((e) => e.code),
  ];
  const all = define_plugin({ name: "all", actions: { list: { description: "List.", paths: () => ["."], execute } } });
  await using host = await setup(guarded, { files, plugins: [all], on_approval: () => true });
  expect(await host.call("grep", { query: "key", limit: 1 })).toBe("src/a.ts:1:no key");
  expect(await host.call("find", { pattern: "*", limit: 1 })).toBe("src/a.ts");
  expect(await host.call("grep", { query: "key", path: "notes" })).toBe("notes/n:1:a key");
  expect(await host.call("all_list")).toEqual([["src/a.ts"], "TOOL_DENIED"]);
});

test("in ask mode reading is free, and an allowed path does not reach through a link or a command", async () => {
  await using host = await setup({ mode: "ask", rules: [{ allow: { path: "src/" } }] }, { files });
  symlinkSync("../notes", join(host.path, "src/out"));
  const calls = [
    { name: "grep", input: { query: "key" } },
    write("src/b"),
    write("b"),
    write("src/out/b"),
    sh("rm src/a.ts"),
  ];
  const verdicts = [];
  for (const call of calls) verdicts.push(await host.verdict(call));
  expect(verdicts).toEqual(["allow", "allow", "ask", "ask", "ask"]);
});

test("an allow waives a tool's own approval", async () => {
  const tool = { description: "Ship.", approval: true, execute: () => "done" };
  await using host = await setup({ rules: [{ allow: { tool: "ship" } }] }, { tools: { ship: tool, sink: tool } });
  expect([await host.verdict({ name: "ship" }), await host.verdict({ name: "sink" })]).toEqual(["allow", "ask"]);
});

test.for([
  [{ deny: {} }, "give a tool"],
  [{ deny: { paths: "a" } }, "paths"],
  [{ deny: { path: "/etc" } }, "project's root"],
  [{ deny: { command: "a && b" } }, "one command"],
  [{ allow: { tool: "a" }, deny: { tool: "a" } }, "one of allow"],
])("the rule %j is refused", async ([rule, message]) => {
  await expect(setup({ rules: [rule] })).rejects.toThrow(message);
});

test("a rule that guards no tool of the model's is warned of, once", async () => {
  const warnings = [];
  const on_log = ({ level, message }) => level === "warn" && warnings.push(message);
  await using host = await setup({ rules: [{ deny: { tool: ["Bash", "write", "github_*"] } }] }, { on_log });
  await host.prompt("Hello.");
  await host.prompt("Again.");
  expect(warnings).toEqual([expect.stringContaining('names "Bash"')]);
});
