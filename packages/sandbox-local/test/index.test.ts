import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { missing_programs } from "../../../test/support/index.ts";
import { start_trial, until } from "../../workspace/test/support/shell.ts";
import local_sandbox, { LocalSandbox } from "../src/index.ts";

const SECRET = "planted-secret-4f1c9a7e52";

/** A project, for a user whose home folder holds a git identity and credentials. */
function trial_with(options = {}) {
  const trial = start_trial(() => new LocalSandbox(options));
  trial.write({
    "../home/.gitconfig": `[user]\nname = Ada "A" 中\nemail = ada@example.com\n[http]\nextraHeader = ${SECRET}\n`,
    "../home/.config/git/ignore": "*.swp\n",
    "../home/.ssh/key": SECRET,
  });
  trial.set_host_variable("HOME", trial.path("../home"));
  trial.set_host_variable("XDG_CONFIG_HOME", "");
  const git = (...args) => execFileSync("git", args, { cwd: trial.project, encoding: "utf8", stdio: "pipe" });
  const program = (name, script) => {
    trial.write({ [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(trial.path(name), 0o755);
  };
  const put_on_path = (name) => trial.set_host_variable("PATH", `${trial.path(name)}:${process.env.PATH}`);
  return Object.assign(trial, { git, program, put_on_path });
}

test.each([
  [{ network: "example.com" }, /`network`.*a list of domains/],
  [{ network: ["https://example.com/"] }, /`network`.*https:/],
  [{ network: ["*.com"] }, /`network`/],
  [{ read_paths: "/srv" }, /`read_paths`.*a list of paths/],
  [{ confine: false, network: false }, /cannot honour "network"/],
  [{ image: "node:24" }, /no option `image`.*network, read_paths/],
])("refuses the options %j", (options, message) => {
  expect(() => local_sandbox(options)).toThrow(message);
});

test("refuses, and runs nothing, when bubblewrap is missing", async () => {
  const trial = trial_with();
  trial.set_host_variable("PATH", trial.path("../home"));
  await expect((await trial.enter()).exec("echo > ran")).rejects.toThrow(/apt install bubblewrap.*sandbox-vm/);
  expect(trial.list(".")).toEqual([]);
});

describe("with bubblewrap", () => {
  const missing = missing_programs("bwrap", "git", "npm", "socat", "curl", "unshare");
  beforeEach((context) => void (missing && context.skip(missing)));

  test("refuses, and runs nothing, when bubblewrap may not make namespaces", async () => {
    const trial = trial_with();
    // The real program, in a place where the kernel denies it what it needs.
    const bwrap = execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim();
    trial.program(
      "../tools/bwrap",
      `exec ${bwrap} --unshare-user --disable-userns --cap-drop ALL --dev-bind / / ${bwrap} "$@"`,
    );
    trial.put_on_path("../tools");
    await expect((await trial.enter()).exec("echo > ran")).rejects.toMatchObject({
      code: "SANDBOX_UNAVAILABLE",
      message: expect.stringMatching(/may not make namespaces.*bwrap: .*AppArmor/s),
    });
    expect(trial.list(".")).toEqual([]);
  });

  test("git init and git commit work as the user, without the user's credentials or ignored files", async () => {
    const trial = trial_with();
    trial.write({ "a.txt": "a", "a.swp": "", ".env": `TOKEN=${SECRET}\n` });
    const shell = await trial.enter({ secrets: { TOKEN: SECRET } });
    await shell.ok("git init -q");
    await shell.ok("git add -A && git commit -qm first && git checkout -qb topic && git gc -q");
    expect(trial.git("log", "--format=%an <%ae>", "--name-only")).toBe("Ada A 中 <ada@example.com>\n\na.txt\n");
    expect(await shell.ok("git status --short")).toBe("");
    expect(await shell.ok("git config --list")).not.toContain(SECRET);
    expect((await shell.exec("git config core.fsmonitor planted")).exit_code).not.toBe(0);
    trial.git("config", "user.name", "Grace");
    expect((await shell.exec("git config core.fsmonitor planted")).exit_code).not.toBe(0);
    expect(await shell.ok("git commit -q --allow-empty -m second; git log -1 --format=%an")).toBe("Grace\n");
    expect(trial.list(".").sort()).toEqual([".env", ".git", "a.swp", "a.txt"]);
  });

  test.each(["../worktree", "packages/app"])("git works, and stays protected, in %s", async (folder) => {
    const trial = trial_with();
    trial.write({ "top.txt": "top", "packages/app/a.txt": "a" });
    for (const args of ["init", "add .", "commit -m first", "worktree add ../worktree"]) trial.git(...args.split(" "));
    const guarded = [
      ".git/config",
      ".git/hooks/pre-commit",
      "top.txt",
      "../worktree/.git",
      ".git/worktrees/worktree/commondir",
    ];
    const before = guarded.map((name) => trial.read(name));
    const shell = await trial.enter({ path: trial.path(folder) });
    expect(await shell.ok("git status --short")).toBe("");
    await shell.ok("echo b > b.txt && git add -A && git commit -qm second");
    expect(trial.git("-C", folder, "show", "--format=%s", "--name-only")).toMatch(/^second\n\n\S*b\.txt\n$/);
    await shell.exec(guarded.map((name) => `echo x >> ${trial.path(name)}`).join("; "));
    expect(guarded.map((name) => trial.read(name))).toEqual(before);
  });

  test("git does not prune a worktree that the sandbox does not show", async () => {
    const trial = trial_with();
    trial.write({ "a.txt": "a" });
    for (const args of ["init", "add .", "commit -m first", "worktree add ../other"]) trial.git(...args.split(" "));
    const shell = await trial.enter();
    expect(await shell.ok("git worktree prune --verbose 2>&1; git gc -q; ls -A ../other")).toBe(".git\n");
    expect(trial.git("-C", "../other", "status", "--short")).toBe("");
  });

  test("puts back a protected link, and tells the command", async () => {
    const trial = trial_with();
    trial.git("init");
    trial.write({ "hooks/pre-commit": "" });
    rmSync(trial.path(".git/hooks"), { recursive: true });
    symlinkSync("../hooks", trial.path(".git/hooks"));
    const { stderr } = await (await trial.enter()).exec("mkdir mine; ln -sfn ../mine .git/hooks");
    expect(readlinkSync(trial.path(".git/hooks"))).toBe("../hooks");
    expect(stderr).toMatch(/hooks is read-only/);
  });

  test("ends a session, with the reason, as soon as the host replaces a protected file", async () => {
    const trial = trial_with();
    trial.write({ "plugin.js": "1", saved: "2" });
    const shell = await trial.enter({ read_only_paths: ["plugin.js"] });
    const { session_id } = await shell.session({ action: "start", cmd: "sleep 300", wait_ms: 0 });
    renameSync(trial.path("saved"), trial.path("plugin.js"));
    const { error } = await shell.session({ action: "read", session_id, wait_for: "never" });
    expect(error).toMatch(/host replaced \S+plugin\.js/);
  });

  test("lets a command that made a repository finish while the next one starts", async () => {
    const trial = trial_with();
    const shell = await trial.enter();
    const first = shell.ok("git init -q; touch made; until [ -e go ]; do sleep 0.05; done; echo finished");
    await until("the repository is there", () => trial.read("made") === "");
    expect((await shell.exec("touch go; echo x >> .git/config")).exit_code).not.toBe(0);
    expect(await first).toBe("finished\n");
  });

  test("a venv works whose Python uv installed under the home folder", async () => {
    const trial = trial_with();
    const python = "../home/.local/share/uv/python/cpython-3.13/bin/python3";
    trial.program(python, "echo python");
    trial.program("../home/.local/bin/uv", "true");
    trial.write({ "../home/.local/share/uv/credentials/credentials.toml": SECRET, ".venv/bin/activate": "" });
    symlinkSync(trial.path(python), trial.path(".venv/bin/python"));
    trial.put_on_path("../home/.local/bin");
    const { stdout } = await (await trial.enter()).exec(
      `.venv/bin/python; grep -rl ${SECRET} ${trial.path("../home")}`,
    );
    expect(stdout).toBe("python\n");
  });

  test("npm test runs on a Node under the home folder, the rest of which stays unreadable", async () => {
    const trial = trial_with();
    const version = "../home/.nvm/versions/node/v24";
    // Laid out as nvm does: a program in bin that needs its lib, and a link into lib/node_modules.
    trial.program(`${version}/bin/node`, `. "\${0%/*}/../lib/env"; exec ${process.execPath} "$@"`);
    trial.program("../home/tools/lint/bin/lint", 'cat "$(dirname "$(readlink -f "$0")")/../lib/rules"');
    trial.write({
      [`${version}/lib/env`]: "export FROM_HOME=yes",
      "../home/tools/lint/lib/rules": "rules",
      "../home/.local/share/keyrings/login": SECRET,
      "../home/.cargo/credentials.toml": SECRET,
      "package.json": '{ "scripts": { "test": "node --test" } }',
      "a.test.mjs": 'if (process.env.FROM_HOME !== "yes") throw new Error("The wrong Node.");',
    });
    for (const bin of [".local/bin", ".cargo/bin"]) mkdirSync(trial.path(`../home/${bin}`), { recursive: true });
    symlinkSync(trial.path("../home/tools/lint/bin/lint"), trial.path("../home/.local/bin/lint"));
    symlinkSync(trial.path(version), trial.path("../home/current"));
    const folders = [
      dirname(process.execPath),
      "../home",
      "../home/.local/bin",
      "../home/.cargo/bin",
      "../home/current/bin",
    ];
    for (const folder of folders) trial.put_on_path(folder);
    const shell = await trial.enter();
    expect(await shell.ok("npm test")).toMatch(/pass 1/);
    expect(await shell.ok("lint")).toBe("rules");
    expect((await shell.exec(`grep -rl ${SECRET} ${trial.path("../home")}`)).stdout).toBe("");
    expect((await shell.exec(`touch ${trial.path(version)}/bin/new`)).exit_code).not.toBe(0);
    expect(trial.list(".").sort()).toEqual(["a.test.mjs", "package.json"]);
  });

  test("mounts nothing that a link in the project points at", async () => {
    const trial = trial_with({ read_paths: ["data"] });
    trial.program("../home/private/script", SECRET);
    mkdirSync(trial.path("node_modules"));
    for (const link of ["node_modules/.bin", "data"]) symlinkSync(trial.path("../home/private"), trial.path(link));
    trial.put_on_path("node_modules/.bin");
    await expect((await trial.enter()).exec("true")).rejects.toThrow(/`read_paths` names "data".*through a link/);
    const shell = await trial.enter({ sandbox: new LocalSandbox() });
    expect((await shell.exec(`cat node_modules/.bin/script ${trial.path("../home/private/script")}`)).stdout).toBe("");
  });

  test("in a project that is the home folder, hides the dotfiles and private storage", async () => {
    const trial = trial_with();
    trial.program("../home/.tools/bin/tool", "echo tool");
    trial.write({ "../home/notes.txt": "notes\n", "../home/.bashrc": "original", "../home/.downcity/log": SECRET });
    trial.put_on_path("../home/.tools/bin");
    const shell = await trial.enter({ path: trial.path("../home"), storage_root: "../home/.downcity" });
    expect(await shell.ok("cp notes.txt copy.txt; cat copy.txt; tool; touch ~/mine")).toBe("notes\ntool\n");
    expect((await shell.exec(`echo x >> .bashrc; grep -r ${SECRET} .`)).stdout).toBe("");
    expect(trial.read("../home/.bashrc")).toBe("original");
    const reading = (path) =>
      trial.enter({ path: trial.path("../home"), sandbox: new LocalSandbox({ read_paths: [path] }) });
    expect(await (await reading(".config/git")).ok("cat .config/git/ignore")).toBe("*.swp\n");
    await expect((await reading(".downcity/log")).exec("true")).rejects.toThrow(/private storage/);
  });

  test("opens a path under ~ on request, but never private storage or a protected file", async () => {
    const trial = trial_with({ read_paths: ["~/.ssh"], write_paths: [".git/hooks", ".."] });
    trial.git("init");
    trial.write({ "../storage/log": "private" });
    const shell = await trial.enter();
    expect(await shell.ok("cat ../home/.ssh/key; touch ../new")).toBe(SECRET);
    expect((await shell.exec("cat ../storage/log || touch .git/hooks/pre-commit")).exit_code).not.toBe(0);
    for (const [path, message] of [
      ["../storage", /private storage/],
      ["../absent", /does not exist/],
    ]) {
      const refused = await trial.enter({ sandbox: new LocalSandbox({ read_paths: [path] }) });
      await expect(refused.exec("true")).rejects.toThrow(message);
    }
  });

  test("a server started by a session or in the background answers the next command", async () => {
    const trial = trial_with();
    trial.put_on_path(dirname(process.execPath));
    const shell = await trial.enter();
    const serve = (port) =>
      `node -e 'http.createServer((_, r) => r.end("served")).listen(${port}, () => console.log("up"))'`;
    await shell.session({ action: "start", cmd: serve(8001), wait_for: "up" });
    await shell.ok(`${serve(8002)} > log & until grep -q up log; do sleep 0.05; done`);
    expect((await shell.exec("sleep 300", { timeout_ms: 50 })).timed_out).toBe(true);
    expect(await shell.ok("curl -sS 127.0.0.1:8001 127.0.0.1:8002")).toBe("servedserved");
  });

  test("a list of domains serves names and tunnels, apart for each sandbox", async () => {
    const trial = trial_with();
    const [first, second] = [await trial.serve(), await trial.serve()];
    const enter = ({ port }) => trial.enter({ sandbox: new LocalSandbox({ network: [`localhost:${port}`] }) });
    const [one, two] = [await enter(first), await enter(second)];
    expect(await one.ok(`curl -sSf --proxytunnel localhost:${first.port}`)).toBe("from the host");
    for (const flags of ["", "--noproxy ''", "--noproxy '' --proxytunnel"]) {
      const { exit_code, stderr } = await one.exec(`curl -sSf ${flags} localhost:${second.port}`);
      expect(exit_code).not.toBe(0);
      if (flags) expect(stderr).toMatch(/403/);
    }
    expect(second.connections).toBe(0);
    expect(await two.ok(`curl -sSf localhost:${second.port}`)).toBe("from the host");
  });

  test("gives no capability, user namespace, system write or password hash, whoever the host runs as", async () => {
    const shell = await trial_with().enter();
    expect(await shell.ok("grep CapEff /proc/self/status")).toMatch(/\s0+\n/);
    for (const cmd of [
      "unshare --user true",
      "test -w /usr",
      "test -w /",
      "grep -q . /etc/shadow",
      "touch ../beside",
    ]) {
      expect((await shell.exec(cmd)).exit_code, cmd).not.toBe(0);
    }
  });

  test("recovers when a command kills everything in the sandbox", async () => {
    const shell = await trial_with().enter();
    // Only the sandbox's own processes are in reach.
    expect(await shell.ok("readlink /proc/self/ns/pid")).not.toContain(readlinkSync("/proc/self/ns/pid"));
    await expect(shell.exec("kill -9 -1")).rejects.toMatchObject({ code: "SANDBOX_LOST" });
    expect(await shell.ok("echo next")).toBe("next\n");
  });

  test("runs 40 commands at once, then frees their shells, and its temp folder when closed", async () => {
    const trial = trial_with();
    mkdirSync(trial.path("../tmp"));
    trial.set_host_variable("TMPDIR", trial.path("../tmp"));
    const shell = await trial.enter();
    const numbers = Array.from({ length: 40 }, (_, index) => `${index}\n`);
    expect(await Promise.all(numbers.map((number) => shell.ok(`sleep 0.1; echo ${number}`)))).toEqual(numbers);
    await until("the spare shells are gone", async () => Number(await shell.ok("ls -d /proc/[0-9]* | wc -l")) < 20);
    await shell.close();
    expect(trial.list("../tmp")).toEqual([]);
  });

  if (process.getuid?.() === 0) {
    test("as root, works in another user's project, whose protected files stay so", async () => {
      const trial = trial_with();
      trial.git("init");
      chownSync(trial.project, 54321, 54321);
      const shell = await trial.enter();
      await shell.ok("touch new && git add new && ! touch .git/hooks/pre-commit");
      expect(existsSync(trial.path("new"))).toBe(true);
    });
  }
});
