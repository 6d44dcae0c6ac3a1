// @module-tag slow
import { beforeEach, expect, test } from "vitest";
import { missing_programs } from "../../../test/support/index.ts";
import { expect_refused, git_checks, monorepo } from "../../workspace/test/support/git.ts";
import { LocalSandbox } from "../src/index.ts";

const missing = missing_programs("bwrap", "git", "git-lfs");
const sandbox = () => new LocalSandbox();
beforeEach((context) => void (missing && context.skip(missing)));

git_checks(sandbox, missing);

test("git commits a pointer for an LFS file, and uses the user's other filters and attributes", async () => {
  const repo = monorepo(sandbox);
  repo.trial.write({ "../home/.config/git/attributes": "*.up filter=upper\n" });
  // The machine's own config may set up LFS too, so the user's filter has another name.
  repo.user(`git config --global filter.large.process 'git-lfs filter-process'
    git config --global filter.upper.clean 'tr a-z A-Z'; echo '*.bin filter=large -text' > .gitattributes
    echo one > pkg/a/x.bin; git add .; git commit -qm one`);
  const shell = await repo.enter();
  await shell.ok("echo second > x.bin; echo quiet > x.up; git add x.up && git commit -qam two");
  expect(repo.user("git show HEAD:pkg/a/x.bin")).toMatch(/^version https:\/\/git-lfs.*\nsize 7\n$/s);
  expect(repo.user("git show HEAD:pkg/a/x.up")).toBe("QUIET\n");
  expect(await shell.ok("git checkout -q HEAD~ && cat x.bin")).toBe("one\n");
  repo.user("rm -r .git/lfs/objects");
  await expect_refused(repo, shell, "git checkout main", "x.bin (its filter");
});

test("git refuses the other commands that it could only half do", async () => {
  const repo = monorepo(sandbox);
  repo.user(`git format-patch -1 --stdout sibling > pkg/a/patch; git branch -q --track follower sibling
    git checkout -qb moved; git mv pkg/a/g pkg/b/g; git commit -qm moved; echo > pkg/b/untracked`);
  const shell = await repo.enter();
  for (const [cmd, path] of [
    ["git pull --no-rebase . sibling", "pkg/b/f"],
    ["git am patch", "pkg/b/f"],
    ["cd ../.. && git apply < pkg/a/patch", "pkg/b/f"],
    ["git cherry-pick other", "pkg/b/g"],
    ["git merge other", "pkg/b/g"],
    ["git rm -r .", "downcity.config.yaml"],
    ["git mv f downcity.config.yaml hooks", "downcity.config.yaml"],
    ["git clean -fd :/", "pkg/b/untracked"],
    ["git bisect start sibling main", "pkg/b/f"],
  ]) {
    await expect_refused(repo, shell, cmd, path);
  }
  expect(await shell.ok("git diff main inside | git -C ../.. apply && git diff --name-only")).toBe("pkg/a/f\n");
});

test("git submodule update is refused only where a submodule is behind", async () => {
  const repo = monorepo(sandbox);
  repo.user(`git clone -q --no-checkout . ../library; git -C ../library rm -rq --cached --ignore-unmatch .
    git -C ../library commit -qm empty; git -c protocol.file.allow=always submodule -q add ../library; git commit -qm add`);
  const shell = await repo.enter(".");
  expect(await shell.exec("git submodule update --init --recursive")).toMatchObject({ exit_code: 0, stderr: "" });
  await shell.ok("git -C library commit -q --allow-empty -m ahead");
  await expect_refused(repo, shell, "git submodule update --init", "ask the user to run it");
});

test("git never records the stand-in of a hidden file that is not tracked, whatever its name", async () => {
  const repo = monorepo(sandbox);
  repo.user(`mkdir "pkg/a/it's 中"; { cat pkg/a/.env; echo A=1; } > "pkg/a/it's 中/my [1].env"`);
  const shell = await repo.enter();
  const before = repo.state();
  expect((await shell.exec("git add -A && git add -f it*")).stderr).toMatch(/my \[1\]\.env is hidden/);
  expect(repo.state()).toEqual(before);
});

test("the wrapper leaves git its input, its variables and other repositories", async () => {
  const shell = await monorepo(sandbox).enter();
  const cmd = `git clone -q ../.. "$TMPDIR/copy" && cd "$TMPDIR/copy" && git checkout -q sibling
    echo A=1 > pkg/a/.env; printf '#!/bin/sh\necho $name $top' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
    echo message | name=one top=two git commit -qaF - 2>&1; git log -1 --format=%s; git show HEAD:pkg/a/.env`;
  expect(await shell.ok(cmd)).toBe("one two\nmessage\nA=1\n");
});
