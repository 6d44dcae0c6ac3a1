// @module-tag slow
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { beforeEach, expect, test } from "vitest";
import { missing_programs } from "../../../test/support/index.ts";
import { start_trial, until } from "../../workspace/test/support/shell.ts";
import { LocalSandbox } from "../src/index.ts";

const missing = missing_programs("bwrap", "git");
beforeEach((context) => void (missing && context.skip(missing)));

/** Makes a repository with a remote, a setting that names a program, and a hook. */
const make_repository = (name) => `git init -q ${name} && git -C ${name} remote add origin https://example.com/a &&
  git -C ${name} config core.fsmonitor ./planted && echo planted > ${name}/.git/hooks/pre-commit`;

function project() {
  const trial = start_trial(() => new LocalSandbox());
  const told = [];
  const user = (cmd) => execFileSync("sh", ["-ec", cmd], { cwd: trial.project, encoding: "utf8", stdio: "pipe" });
  const enter = (options = {}) => trial.enter(options, { on_progress: (message) => told.push(message) });
  const expect_inert = (name) => {
    expect(user(`git -C ${name} config --local --list`)).toMatch(/^(?!.*planted).*remote\.origin\.url/s);
    expect(trial.read(`${name}/.git/hooks/pre-commit`)).toBeUndefined();
    expect(user(`cat ${name}/.git/config.refused-* ${name}/.git/hooks/pre-commit.refused-*`)).toMatch(
      /planted.*planted/s,
    );
  };
  return { trial, told, user, enter, expect_inert };
}

test("a config.worktree that the user creates while a command runs stays in effect", async () => {
  const { trial, user, enter } = project();
  user("git init -q; git config extensions.worktreeConfig true");
  const shell = await enter();
  const running = shell.ok("touch started; until [ -e go ]; do sleep 0.05; done");
  await until("the command runs", () => trial.read("started") === "");
  trial.write({ ".git/config.worktree": "[alias]\nst = status\n", go: "" });
  await running;
  await shell.close();
  expect(user("git config alias.st")).toBe("status\n");
});

test("the settings and hooks of a repository that a command made are set aside, however deep it lies", async () => {
  const { trial, told, enter, expect_inert } = project();
  trial.write(Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`d${n}/x/f`, ""])));
  const shell = await enter();
  expect((await shell.exec(make_repository("."))).stderr).toMatch(/config is read-only.*pre-commit is read-only/s);
  expect_inert(".");
  expect(told.join()).toContain("config.refused-");
  await shell.ok(make_repository("node_modules/prepared"));
  await shell.ok("mv node_modules/prepared .");
  await until("the hook is set aside", () => !trial.read("prepared/.git/hooks/pre-commit"));
  expect_inert("prepared");
  await shell.ok('git init -q --separate-git-dir "$HOME/elsewhere" away');
  await shell.ok(make_repository("d99/x/deep"));
  await shell.close();
  expect_inert("d99/x/deep");
  expect(trial.read("away/.git")).toBeUndefined();
});

test.each(["core.worktree", "core.hooksPath", "include.path"])(
  "a %s of very many folders keeps no setting in effect",
  async (key) => {
    const { trial, enter } = project();
    const [section, name] = key.split(".");
    trial.write({ setting: `[${section}]\n${name} = ${"a/".repeat(50_000)}z\n` });
    const shell = await enter();
    await shell.ok(`${make_repository("new")} && cat setting >> new/.git/config`);
    await shell.ok("true");
    await shell.close();
    expect(trial.read("new/.git/config")).not.toContain("planted");
    expect(trial.read("new/.git/hooks/pre-commit")).toBeUndefined();
  },
);

test("what the user makes while no command is alive stays as it is", async () => {
  const { trial, told, user, enter } = project();
  user(make_repository("../older"));
  const shell = await enter({ read_only_paths: ["later.js"] });
  await shell.ok("true");
  user(`sleep 0.1; mv ../older .; ${make_repository(".")}; echo mine > later.js`);
  expect(await shell.ok("cat later.js .git/hooks/pre-commit; git config core.fsmonitor")).toBe(
    "mine\nplanted\n./planted\n",
  );
  await shell.close();
  expect(told).toEqual([]);
  expect(trial.read(".git/config")).toContain("planted");
});

test("a background job is not taken for the user, who is told at once", async () => {
  const { trial, told, enter } = project();
  const shell = await enter({ read_only_paths: ["later.js"] });
  await shell.ok("(until [ -e go ]; do sleep 0.05; done; echo planted > later.js; touch done) >/dev/null 2>&1 &");
  await new Promise((resolve) => setTimeout(resolve, 200));
  trial.write({ go: "" });
  await until("the job has ended", () => trial.read("done") === "");
  await shell.ok("true");
  expect(trial.read("later.js")).toBeUndefined();
  expect(told.join()).toContain("later.js.refused-");
});

test("a setting that a running command slips into a config that the user replaces is set aside", async () => {
  const { trial, told, user, enter } = project();
  user("git init -q; git config alias.st status");
  const shell = await enter();
  const cmd =
    "touch started; until printf '[core]\\nfsmonitor = planted\\n' >> .git/config; do sleep 0.02; done; touch done; sleep 60";
  const running = shell.exec(cmd).catch((error) => error.code);
  await until("the command runs", () => trial.read("started") === "");
  // The host waits here, and so cannot end the command in time.
  user("git config user.name Grace; until [ -e done ]; do sleep 0.02; done");
  expect(await running).toBe("SANDBOX_RESTARTED");
  await shell.ok("true");
  expect(user("git config --local --list")).toMatch(/^(?!.*planted).*alias\.st=status.*user\.name=Grace/s);
  expect(told.join()).toContain("config.refused-");
});

test("what a command left when its host was killed is set aside before the next command", async () => {
  const { trial, user, enter, expect_inert } = project();
  user("git init -q");
  const cmd = `touch started; until [ -e go ]; do sleep 0.02; done; ${make_repository("made")}
    echo ../made/.git > .git/commondir; touch done; sleep 60`;
  const script = `import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
    import { LocalSandbox } from "@downcity/sandbox-local";
    const [path, root, cmd] = process.argv.slice(1);
    const storage = new LocalStorage({ root });
    const workspace = new Workspace({ id: "project", path, storage, shell: new Shell({ sandbox: new LocalSandbox() }) });
    const { shell } = await workspace.open({ scope: storage.scope(["agents", "tester", "workspaces", "project"]) });
    await shell.exec({ cmd });`;
  const args = ["--input-type=module", "-e", script, trial.project, trial.path("../storage"), cmd];
  const host = spawn(process.execPath, args, { cwd: fileURLToPath(new URL(".", import.meta.url)), stdio: "inherit" });
  trial.defer(() => host.kill("SIGKILL"));
  await until("the command runs", () => trial.read("started") === "");
  host.kill("SIGSTOP");
  trial.write({ go: "" });
  await until("the command has written", () => trial.read("done") === "");
  host.kill("SIGKILL");
  await once(host, "exit");
  await (await enter()).ok("true");
  expect(trial.read(".git/commondir")).toBeUndefined();
  expect_inert("made");
});

test("with 800 nested repositories, commands run and commit, and what they plant in any is set aside", async () => {
  const { trial, told, user, enter } = project();
  user(`git init -q; git init -q --template= ../seed; git -C ../seed config alias.st status; mkdir ../seed/.git/hooks
    echo mine > ../seed/.git/hooks/post-merge; for n in $(seq 100 899); do cp -r ../seed r$n; done`);
  const shell = await enter();
  await shell.ok("cd r899 && git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m one");
  expect((await shell.exec("echo x >> .git/config; echo x >> r100/.git/config")).stderr).toMatch(
    /Read-only.*Read-only/s,
  );
  user("sleep 0.1; git -C r898 config alias.co checkout; echo mine > r898/.git/hooks/pre-push");
  await shell.ok("chmod -R u+w r897");
  expect(told).toEqual([]);
  const plant = `cd r898/.git; printf '[core]\\nfsmonitor = planted\\n' >> config; echo planted | tee hooks/pre-commit > hooks/post-merge`;
  await shell.exec(plant).catch((error) => expect(error.code).toBe("SANDBOX_RESTARTED"));
  await shell.ok("true");
  expect(user("git -C r898 config --local --list")).toMatch(/^(?!.*planted).*alias\.st.*alias\.co/s);
  expect(trial.list("r898/.git/hooks").filter((name) => !name.includes(".refused-"))).toEqual(["pre-push"]);
  expect(trial.read("r897/.git/hooks/post-merge")).toBe("mine\n");
});
