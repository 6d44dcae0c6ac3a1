// Git's files depend on each other. These rules keep a plan from leaving a repository that does not work.
import type { Project } from "../project.ts";
import { BOOKKEEPING, git_folder_of, OBJECT, PLACEHOLDER, SETTING } from "../tree/git.ts";
import { leave, type Plan } from "./plan.ts";

export function keep_repositories_whole(project: Project, plan: Plan): void {
  const by_folder = Map.groupBy([...plan.steps.keys()], git_folder_of);
  for (const [folder, paths] of by_folder) {
    if (folder === undefined) continue;
    if (removes(plan, `${folder}/HEAD`) || removes(plan, folder)) {
      remove_whole_or_not(project, plan, folder, paths);
      continue;
    }
    for (const path of paths) if (OBJECT.test(path) && removes(plan, path)) plan.steps.delete(path);
    keep_packed_refs(project, plan, folder, paths);
    const work_trees = [...(project.snapshot.listing(`${folder}/worktrees`)?.keys() ?? [])];
    for (const own of [folder, ...work_trees.map((name) => `${folder}/worktrees/${name}`)])
      keep_position(project, plan, folder, own);
  }
  for (const path of plan.left.keys()) if (BOOKKEEPING.test(path)) plan.left.delete(path);
}

const removes = ({ steps }: Plan, path: string) => steps.has(path) && !steps.get(path)?.after;

/** A repository in which the user has worked since stays as it is. */
function remove_whole_or_not({ snapshot }: Project, plan: Plan, folder: string, paths: string[]): void {
  const staying = [...snapshot.below(folder)].filter((path) => !removes(plan, path));
  const is_users = (path: string) => snapshot.get(path)?.kind !== "folder" && !SETTING.test(path);
  if (staying.some(is_users)) {
    for (const path of paths) plan.steps.delete(path);
    plan.left.set(folder, plan.left.get(folder) ?? "conflict");
  } else if (removes(plan, folder)) {
    for (const path of staying.filter((each) => PLACEHOLDER.test(each) && !snapshot.get(each)?.content))
      plan.steps.set(path, { path, before: snapshot.get(path), after: undefined });
  }
}

/** Git prefers a ref's own file to its line in `packed-refs`, so restoring one would hide where the user moved it. */
function keep_packed_refs(project: Project, plan: Plan, folder: string, paths: string[]): void {
  if (!plan.left.has(`${folder}/packed-refs`)) return;
  const lines = text_at(project, `${folder}/packed-refs`).split("\n");
  const packed = new Set(lines.map((line) => `${folder}/${line.split(" ")[1]}`));
  for (const path of paths) if (packed.has(path) && !plan.steps.get(path)?.before) leave(plan, path, "conflict");
}

/** If the user has switched or committed since, then HEAD, their branch and the index stay together. */
function keep_position(project: Project, plan: Plan, common: string, own: string): void {
  const head = `${own}/HEAD`;
  const name = /^ref: (.+)/.exec(text_at(project, head))?.[1];
  const branch = `${common}/${name}`;
  const has_moved = plan.left.has(head) || plan.left.has(branch);
  // The user has switched to a branch that the turn made. Had the turn done so, HEAD or its log would go back too.
  const is_turns = [head, `${own}/logs/HEAD`].some((path) => plan.steps.has(path));
  const loses_branch = !is_turns && removes(plan, branch) && removes(plan, `${common}/logs/${name}`);
  if (!has_moved && !loses_branch) return;
  for (const path of [head, `${own}/index`, `${own}/logs/HEAD`, branch, `${common}/logs/${name}`])
    leave(plan, path, "conflict");
}

const text_at = ({ snapshot, contents }: Project, path: string) => contents.text_of(snapshot.get(path));
