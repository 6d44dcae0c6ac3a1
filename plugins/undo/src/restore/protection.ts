// The host restores files with all its rights, and a model chose much of what they hold. So what tools and commands may
// not write, a restore may not either, but for the settings of a repository that is removed or brought back.
import type { Project } from "../project.ts";
import { type Change, type Entry, has_copy } from "../tree/entry.ts";
import { git_folder_of, SETTING } from "../tree/git.ts";
import { is_within, name_of } from "../tree/paths.ts";
import { leave, type Plan } from "./plan.ts";

/** A line that `git init` or `git clone` writes, and that names no program. */
const PLAIN_SETTING =
  /^(\[(core|user|extensions|(remote|branch) "[\w./-]+")\]|\t(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|objectformat|refstorage|name|email|url|fetch|remote|merge) = [^\\\r[]*|)$/;

const fold = (path: string) => (process.platform === "linux" ? path : path.toLowerCase());

export function keep_protected(project: Project, plan: Plan): void {
  const guarded = [...project.place.hidden, ...project.place.read_only].map(fold);
  for (const step of plan.steps.values()) {
    const path = fold(step.path);
    const folder = git_folder_of(step.path);
    const is_setting = SETTING.test(path) || (folder === step.path && (step.after ?? step.before)?.kind !== "folder");
    // A link in place of a folder would decide what the paths under it hold.
    const leads_to = (each: string) => step.after && step.after.kind !== "folder" && is_within(path, each);
    const is_allowed = is_setting
      ? may_change_setting(project, plan, step, folder ?? "")
      : !guarded.some((each) => is_within(each, path) || leads_to(each));
    if (!is_allowed) leave(plan, step.path, "protected");
  }
}

function may_change_setting(project: Project, { steps }: Plan, { path, before, after }: Change, folder: string) {
  if (!after) return steps.has(folder) && !steps.get(folder)?.after;
  return !before && (!after.by_agent || runs_nothing(project, path, after));
}

function runs_nothing({ contents }: Project, path: string, entry: Entry): boolean {
  const { kind, size } = entry;
  if (kind !== "file") return kind === "folder";
  if (size === 0 || path.endsWith(".sample")) return true;
  if (name_of(path) !== "config" || !has_copy(entry)) return false;
  const lines = contents.text_of(entry).split("\n");
  return lines.every((line) => PLAIN_SETTING.test(line));
}
