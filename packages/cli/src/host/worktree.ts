import { hash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { LocalStorage } from "@downcity/workspace";
import { DowncityError } from "@downcity/workspace/protocol";
import { note, style } from "../terminal/output.ts";
import { plain, shell_word } from "../terminal/text.ts";
import { run_program } from "./programs.ts";

export interface WorktreeFlags {
  continue?: boolean;
  session?: string;
  worktreeName?: string;
}

/**
 * Finds or makes the git worktree that the flags ask for, and returns the project's folder in it. A name that it makes up
 * is put in `flags`, so that the advice on how to carry on has it.
 */
export async function open_worktree(project: string, flags: WorktreeFlags): Promise<string> {
  const carries_on = flags.continue || flags.session !== undefined;
  if (carries_on && flags.worktreeName === undefined) {
    const remedy = "Name that of the session with --worktree-name. `git worktree list` shows them.";
    throw new DowncityError("INVALID_ARGUMENT", `A new worktree has no session to carry on. ${remedy}`);
  }
  flags.worktreeName ??= `${new Date().toLocaleDateString("sv")}-${randomBytes(2).toString("hex")}`;
  const name = flags.worktreeName;
  if (!/^\w[\w-]{0,63}$/.test(name)) {
    throw new DowncityError("INVALID_ARGUMENT", "--worktree-name takes up to 64 letters, digits, - and _.");
  }
  const git = (fault: string, ...args: string[]) =>
    run_program("git", ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", ...args], {
      cwd: project,
      project,
      failure: ["WORKTREE_FAILED", fault],
    });

  const needs = "A worktree needs a git repository with a commit.";
  const facts = await git(needs, "rev-parse", "--show-toplevel", "--show-prefix", "--git-common-dir", "HEAD");
  const [top = "", inside = "", git_folder = ""] = facts.split("\n");
  const repository = hash("sha256", resolve(project, git_folder)).slice(0, 10);
  const path = join(await new LocalStorage().scope(["worktrees"]).local_folder([repository]), name);
  const branch = `downcity/${name}`;
  if (!existsSync(path)) {
    const has_branch = (await git(needs, "branch", "--list", branch)) !== "";
    if (carries_on && !has_branch)
      throw new DowncityError("INVALID_ARGUMENT", `There is no worktree ${name}. \`git worktree list\` shows them.`);
    const how = has_branch ? [path, branch] : ["-b", branch, path, "HEAD"];
    await git(`The worktree ${name} could not be made.`, "worktree", "add", "--quiet", ...how);
  }
  const advice = `It has only what ${basename(top)} had committed. To remove it: git worktree remove ${shell_word(path)}`;
  note(style("dim", plain(`Working in a worktree, on the branch ${branch}. ${advice}`)));
  // Git has no folder for a project of which nothing is committed.
  mkdirSync(join(path, inside), { recursive: true });
  return resolve(path, inside);
}
