// @module-tag slow
import { LocalSandbox } from "@downcity/sandbox-local";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { open_agent } from "./support/agent.ts";
import { as_user, undo_host } from "./support/index.ts";
import { write } from "./support/script.ts";

const REPOSITORY = `git init -qb main; mkdir sub; echo 1 | tee a > sub/s; git add .; git commit -qm one
  git checkout -qb side; echo 2 > b; git add b; git commit -qm unpushed; git checkout -q main; git pack-refs --all
  echo stashed > a; git stash -q; echo staged > a; git add a; echo unstaged > a; echo u > untracked`;
const STATE = "git fsck --no-dangling; git log --all --format='%H %D'; git stash list; git status -s; git diff HEAD";
const unconfined = { sandbox: new LocalSandbox({ confine: false }) };

test.each([
  [
    "git reset --hard; git clean -fd; git branch -D side; git stash clear; git reflog expire --expire=now --all; git gc --prune=now",
  ],
  ["git checkout -b new; git commit -am x; git tag v1"],
  ["rm -rf .git"],
  ["git commit -m staged; rm -rf .git/objects"],
  ["rm -rf .git", unconfined],
  ["rm -rf .git; git init; git add .; git commit -m afresh", unconfined],
])("undo takes back `%s`", async (cmd, options) => {
  const host = await undo_host(REPOSITORY, options);
  const before = host.user(STATE);
  await host.turn(cmd);
  // It rewrites the index, which is no change of the user's.
  expect(host.user(`(${STATE}) 2>&1 || true`)).not.toBe(before);
  expect(await host.run("undo")).not.toMatch(/Left|Conflict/);
  expect(host.user(STATE)).toBe(before);
});

test.each(["--object-format=sha256", "; git config index.version 4"])(
  "the index is read after git init %s",
  async (how) => {
    const host = await undo_host(`git init -q ${how}; touch a ab; git add .; git commit -qm one`);
    await host.turn("git rm -q a");
    host.user("touch -d 2001-01-01 ab; git status");
    expect(await host.run("undo")).toMatch(/git: staged changes\n```$/);
    expect(host.user("git status -s")).toBe("");
  },
);

test("what the user staged after the turn's commit stays, with no conflict", async () => {
  const host = await undo_host(REPOSITORY);
  await host.turn("git commit -m staged");
  host.user("git add untracked");
  expect(await host.run("undo")).not.toContain("Conflict");
  expect(host.user("git log --format=%s; git status -s")).toBe("one\nMM a\nA  untracked\n");
});

test("the user's commit on top of the turn's stays whole", async () => {
  const host = await undo_host(REPOSITORY);
  await host.turn("git checkout -b new; git commit -am agent; git branch -D side");
  host.user("git add untracked; git commit -qm mine");
  expect(await host.run("undo")).toMatch(/Conflicts.*\n```\ngit: HEAD, staged changes, branch new\n/);
  expect(host.user("git fsck --no-dangling; git log --format=%s; git branch")).toBe(
    "mine\nagent\none\n  main\n* new\n  side\n",
  );
});

test("a branch that the turn packed does not go back past the user's commit", async () => {
  const host = await undo_host(`${REPOSITORY}; git commit -qm two`);
  await host.turn("git pack-refs --all");
  host.user("git commit -qam mine; git pack-refs --all");
  await host.run("undo");
  expect(host.user("git log --format=%s")).toBe("mine\ntwo\none\n");
});

test("a branch that the turn made stays once the user has switched to it", async () => {
  const host = await undo_host(REPOSITORY);
  await host.turn("git branch made");
  host.user("git switch -q made");
  expect(await host.run("undo")).toContain("branch made");
  expect(host.user("git log --format=%s")).toBe("one\n");
});

test("a repository that the turn made goes, unless the user has worked in it", async () => {
  const host = await undo_host();
  await host.turn("git init -q inner; cd inner; touch f; git add f; git commit -m agent", "true");
  await host.run("undo");
  expect(host.tree()).toEqual({});
  await host.run("redo");
  host.user("cd inner; git commit -q --allow-empty -m mine");
  expect(await host.run("undo")).toContain("git in inner");
  expect(host.user("cd inner; git fsck --no-dangling; git log --format=%s")).toBe("mine\nagent\n");
});

test("a restore never brings back hooks or settings that an agent wrote", async () => {
  const host = await undo_host("", unconfined);
  await host.turn("git init -q r; cd r; echo true > .git/hooks/pre-commit; git config core.pager ./pager");
  await host.turn("rm -rf r");
  expect(await host.run("undo")).toMatch(/protected.*\n```\ngit in r: config, hooks\/pre-commit\n/);
  expect(["config", "hooks/pre-commit", "HEAD"].map((name) => host.has(`r/.git/${name}`))).toEqual([
    false,
    false,
    true,
  ]);
});

test("snapshots and restores change nothing in the repository, and run nothing from it", async () => {
  const host = await undo_host(
    `${REPOSITORY}; echo '* filter=f' > .gitattributes
    for key in core.fsmonitor filter.f.clean filter.f.smudge; do git config $key 'touch ran'; done`,
    { sandbox: undefined },
  );
  const times = () => host.user("find .git -printf '%p %C@ %n\\n'");
  const before = times();
  await host.turn(write("new", "x"));
  for (const name of ["diff", "undo", "redo"]) await host.run(name);
  expect([times(), host.has("ran")]).toEqual([before, false]);
});

test.each(["repository/sub", "tree"])("branches come back when git's folder lies outside %s", async (place) => {
  const folder = temp_folder();
  as_user(folder, `mkdir repository; cd repository; ${REPOSITORY}; git worktree add -q ../tree`);
  const { agent, workspace } = await open_agent(folder, "local", place);
  onTestFinished(() => agent.dispose());
  const { path } = workspace;
  const session = await agent.sessions.create({ workspace });
  const before = as_user(path, STATE);
  const query = JSON.stringify(["git branch -D side; git stash drop; touch n; git add n; git commit -m n n"]);
  await (await session.prompt({ query })).finished;
  expect((await session.command({ name: "undo" })).text).toMatch(/git: .*branches and tags/);
  expect(as_user(path, STATE)).toBe(before);
});

test.each([
  ["tree", "repository"],
  ["tree", "second"],
  ["repository", "tree"],
])("undo in %s keeps what was committed and stashed in %s during its command", async (place, other) => {
  const folder = temp_folder();
  const trees = "git worktree add -q ../tree; git worktree add -q ../second";
  as_user(folder, `mkdir repository; cd repository; ${REPOSITORY}; ${trees}`);
  const { agent, workspace } = await open_agent(folder, "local", place);
  onTestFinished(() => agent.dispose());
  const session = await agent.sessions.create({ workspace });
  const before = as_user(workspace.path, "git status -s");
  const query = JSON.stringify(["touch n; git add n", "touch started; until [ -e go ]; do sleep 0.02; done; rm go"]);
  const { finished } = await session.prompt({ query });
  await expect.poll(() => as_user(workspace.path, "ls"), { timeout: 45_000 }).toContain("started");
  const work = "touch mine; git add mine; git commit -qm mine; echo 3 > a; git stash -q";
  const theirs = as_user(folder, `cd ${other}; ${work}; ${STATE}`);
  as_user(workspace.path, "touch go");
  await finished;
  const { text } = await session.command({ name: "undo" });
  expect(as_user(folder, `cd ${other}; ${STATE}`)).toBe(theirs);
  expect(as_user(workspace.path, "git status -s")).toBe(before);
  expect(text).toMatch(/git worktree was at work.*git: .*stashes/s);
});
