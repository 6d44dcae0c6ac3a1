import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, cpSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { start_trial } from "./shell.ts";

const KEY = "sk-planted-4f1c9a7e52-0b6d83e1a4c7-91d2";
const DATE = "2020-01-01T00:00:00Z";
/** With these, the same commands give the same commit ids. */
const FIXED = { GIT_AUTHOR_DATE: DATE, GIT_COMMITTER_DATE: DATE, GIT_EDITOR: "true" };
const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n";

/**
 * A repository with the packages `pkg/a` and `pkg/b`. `pkg/a` has a tracked config, hooks and a `.env` with a key. Each
 * branch changes what its name says. `enter` makes `pkg/a` the project, or else the folder that it is given.
 */
export function monorepo(make_sandbox) {
  const trial = start_trial(make_sandbox);
  trial.write({
    "../home/.gitconfig": "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n",
    "pkg/a/f": LINES,
    "pkg/a/g": LINES,
    "pkg/a/downcity.config.yaml": "model: one\n",
    "pkg/a/.env": `OPENAI_API_KEY=${KEY}\n`,
    "pkg/a/hooks/pre-commit": "#!/bin/sh\n",
    "pkg/b/f": "b\n",
  });
  chmodSync(trial.path("pkg/a/hooks/pre-commit"), 0o755);
  trial.set_host_variable("HOME", trial.path("../home"));
  trial.set_host_variable("XDG_CONFIG_HOME", "");
  trial.set_host_variable("GIT_CONFIG_SYSTEM", "/dev/null");
  const env = { ...process.env, ...FIXED };
  const user = (cmd, cwd = trial.project) =>
    execFileSync("sh", ["-ec", cmd], { cwd, env, encoding: "utf8", stdio: "pipe" });
  user(`git init -q; git config core.hooksPath pkg/a/hooks; git add .; git commit -qm start
    branch() { git checkout -qb $1 main; echo "# $1" >> $2; git commit -qam $1; }
    branch sibling pkg/b/f; branch config pkg/a/downcity.config.yaml; branch hook pkg/a/hooks/pre-commit
    branch env pkg/a/.env; branch inside pkg/a/f; branch other pkg/a/g; git checkout -q main`);
  const enter = (folder = "pkg/a") =>
    trial.enter({ path: trial.path(folder), env: FIXED, read_only_paths: [trial.path("pkg/a/downcity.config.yaml")] });
  /** Every ref, stash, index entry and file. */
  const state = (top = trial.project) => {
    const names = readdirSync(top, { recursive: true }).filter((name) => !/^\.git(\/|$)/.test(name));
    const files = names.sort().filter((name) => lstatSync(join(top, name)).isFile());
    return {
      git: user("cat .git/HEAD; git for-each-ref; git stash list --format=%H; git ls-files --stage -v", top),
      files: Object.fromEntries(files.map((name) => [name, readFileSync(join(top, name), "utf8")])),
    };
  };
  const unconfined = (cmd, cwd) => spawnSync("sh", ["-c", cmd], { cwd, env }).status;
  return { trial, user, enter, state, unconfined };
}

export async function expect_refused({ state }, shell, cmd, path) {
  const before = state();
  const { exit_code, stderr } = await shell.exec(cmd);
  expect(state(), cmd).toEqual(before);
  expect(stderr, cmd).toMatch(/nothing has changed/);
  expect(stderr, cmd).toContain(path);
  expect(exit_code).not.toBe(0);
}

/** What git must do in every sandbox that runs it. `skip` gives the reason why this machine cannot show it. */
export function git_checks(make_sandbox, skip) {
  const check = (name, run) => test(name, (context) => (skip ? context.skip(skip) : run(monorepo(make_sandbox))));

  check("git refuses a branch that differs outside the project or in a protected file", async (repo) => {
    const shell = await repo.enter();
    await expect_refused(repo, shell, "git checkout sibling", "pkg/b/f (outside the project)");
    await expect_refused(repo, shell, "git switch config", "downcity.config.yaml (read-only)");
    await expect_refused(repo, shell, "git -C .. merge hook", "pre-commit (read-only)");
    await expect_refused(repo, shell, "/usr/bin/git reset --hard env", ".env (hidden)");
    await expect_refused(repo, shell, "git -c alias.co=checkout co sibling", "pkg/b/f");
    await shell.ok("git checkout -q inside && echo x >> f && git commit -qam x");
    expect(repo.user("git show --format= --name-only; git status --short")).toBe("pkg/a/f\n");
    await shell.ok("git merge other && git rebase other && git revert HEAD");
  });

  check("git stash does all of its job or none", async (repo) => {
    repo.user("git rm -q --cached pkg/a/downcity.config.yaml; git commit -qm untrack; echo edit >> pkg/a/f");
    const shell = await repo.enter();
    await expect_refused(repo, shell, "git stash -u", "downcity.config.yaml");
    repo.user("echo edit >> pkg/b/f; echo new > pkg/a/new");
    await expect_refused(repo, shell, "git stash", "pkg/b/f");
    const before = repo.state();
    await shell.ok("git stash -u -- . ':!downcity.config.yaml' && test ! -e new && git stash pop");
    expect(repo.state()).toEqual(before);
  });

  check("git keeps a tracked .env as it is, and records no edit to it that commands cannot see", async (repo) => {
    repo.user("chmod +x pkg/a/.env; git commit -qam executable");
    const shell = await repo.enter();
    expect((await shell.ok("git status --short; git diff; cat .env")).trim()).toBe("");
    await shell.ok("echo x >> f && git commit -qam x && echo y >> f && git stash -q && git reset -q --hard");
    expect(repo.user("git show --format= --name-only; git stash show --name-only")).toBe("pkg/a/f\npkg/a/f\n");
    repo.user("echo MORE=1 >> pkg/a/.env; echo z >> pkg/a/f");
    expect(await shell.ok("git status --short")).toBe(" M .env\n M f\n");
    for (const cmd of ["git commit -am y", "git add -A", "git stash"]) await expect_refused(repo, shell, cmd, ".env");
    // Git's own copy of itself is not wrapped, and meets only the filter.
    await shell.ok('"$(git --exec-path)/git" commit -qam y');
    expect(repo.user("git show --format= --name-only; git status --short")).toBe("pkg/a/f\n M pkg/a/.env\n");
  });

  check("git does without its config where it can, and otherwise names the protection", async (repo) => {
    repo.user(`git clone -q . ../origin; git -C ../origin branch feat; git remote add origin ../origin; git fetch -q
      git branch -q --track follower origin/main; git worktree add -q tree inside; echo tree > .git/info/exclude`);
    const config = repo.trial.read(".git/config");
    const shell = await repo.enter(".");
    const works = "git switch -q feat && git branch -m renamed && git branch -c copy && git branch -qD copy";
    expect(await shell.exec(works)).toMatchObject({ exit_code: 0, stderr: "" });
    expect(repo.user("git branch --show-current")).toBe("renamed\n");
    expect((await shell.exec("git branch -m missing other-name")).exit_code).not.toBe(0);
    expect(await shell.ok("git config --type bool core.bare; git config --global a.b c; git remote")).toBe(
      "false\norigin\n",
    );
    for (const cmd of [
      "git branch -m follower leader",
      "git checkout -t -b tracking origin/feat",
      "git push -u origin renamed",
      "git remote add other ../other",
      "git worktree remove tree",
      "git config core.hooksPath .husky/_",
      "git submodule add ../origin inner",
    ]) {
      await expect_refused(repo, shell, cmd, "ask the user to run it");
    }
    expect(repo.trial.read(".git/config")).toBe(config);
    await shell.ok('git init -q "$TMPDIR/own" && cd "$TMPDIR/own" && git config a.b c && git remote add a b');
  });

  check("the user's routine git use ends no session, and opens nothing to it", async (repo) => {
    repo.user("git remote add origin https://example.com/a; git worktree add -q ../old other");
    const shell = await repo.enter(".");
    const { session_id } = await shell.session({ action: "start", cmd: "sh", wait_ms: 0 });
    const send = (cmd) => shell.session({ action: "send", session_id, input: `${cmd}; echo over\n`, wait_for: "over" });
    for (const cmd of [
      "git branch -q --track first main",
      "git branch -q --track second main; git branch -m first third; git branch -qD second",
      "git worktree add -q ../tree inside",
      "git worktree remove ../tree; git worktree remove ../old",
      "git clone -q --no-checkout . nested",
    ]) {
      repo.user(cmd);
      expect(await shell.ok("git config branch.first.merge || git config branch.third.merge")).toBe(
        "refs/heads/main\n",
      );
      expect(await send(":"), cmd).toMatchObject({ running: true, stdout: "over\n" });
    }
    await send(`printf '[remote "origin"]\\npushurl = https://example.com/b\\n[core]\\npager = b\\n' >> .git/config`);
    expect((await shell.exec("echo '# x' >> .git/config")).stderr).toMatch(/Read-only/);
    expect(repo.user("git config --local --list")).toMatch(/^(?!.*(pushurl|pager)).*branch\.third\.merge/s);
  });

  for (const [seed, folder] of [
    [1, "pkg/a"],
    [2, "."],
  ]) {
    check(`random git commands in ${folder} do what they do unconfined, or nothing`, async (repo) => {
      const runs = Number(process.env.DOWNCITY_PROPERTY_RUNS ?? 150);
      await compare_with_unconfined(repo, folder, seed + runs, Math.ceil(runs / 4));
    });
  }
}

/** Runs each command in the sandbox and, unless it is refused there, in a twin of the repository without one. */
async function compare_with_unconfined({ trial, user, enter, state, unconfined }, folder, seed, steps) {
  const twin = trial.path("../twin");
  cpSync(trial.project, twin, { recursive: true });
  const shell = await enter(folder);
  let random = seed;
  const pick = (...choices) => {
    random = (random * 48271) % 2147483647;
    return choices[random % choices.length];
  };
  const branch = () => pick("main", "inside", "other", "main", "inside", "other", "sibling", "config", "hook", "env");
  const commands = [
    () => `git ${pick("switch", "checkout", "checkout -f", "switch --detach", "switch -m")} ${branch()}`,
    () => `git stash ${pick("", "-u", "-k", "push -- .", "pop", "apply --index")}`,
    () => `git merge ${pick("", "--no-ff", "--squash", "--autostash")} ${branch()}`,
    () => `git rebase ${pick("", "--autostash", "--onto other")} ${branch()}`,
    () => `git reset ${pick("--hard", "--hard", "--soft", "--mixed", "--keep")} ${pick("", "HEAD~", branch())}`,
    () => `git commit -m step ${pick("-a", "-a", "-a --amend", ".", "")}`,
    () => `git ${pick("add -A", `cherry-pick ${branch()}`, "revert HEAD", "restore :/", "clean -fd")}`,
    () => `git ${pick(`checkout ${branch()} -- .`, "merge --abort", "rebase --abort")}`,
  ];
  const outcomes = { refused: 0, changed: 0 };
  const story = [];
  let before = state();
  for (let step = 0; step < steps; step++) {
    const file = pick("a/f", "a/g", "a/f", `a/new${step}`, "b/f", "a/downcity.config.yaml", "a/.env");
    const edit = pick(`echo '# ${step}' >> pkg/${file}`, "", pick("", "git commit -qam user"));
    if (edit) {
      for (const top of [trial.project, twin]) user(`${edit} || true`, top);
      before = state();
    }
    const cmd = pick(...commands)();
    story.push(edit, cmd);
    const { exit_code, stderr } = await shell.exec(cmd);
    const after = state();
    const why = `${story.filter(Boolean).join("\n")}\n${stderr}`;
    if (stderr.includes("nothing has changed")) {
      outcomes.refused++;
      expect(after, why).toEqual(before);
      expect(exit_code, why).not.toBe(0);
    } else {
      const expected = unconfined(cmd, join(twin, folder));
      expect(after, why).toEqual(state(twin));
      expect(exit_code, why).toBe(expected);
      if (after.git !== before.git) outcomes.changed++;
    }
    before = after;
  }
  expect(outcomes.refused).toBeGreaterThan(0);
  expect(outcomes.changed).toBeGreaterThan(steps / 10);
}
