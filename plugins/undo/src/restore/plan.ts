import type { Project } from "../project.ts";
import type { MadeBy, Turn } from "../store/history.ts";
import { type Change, type Doubt, has_copy, is_same, type Version } from "../tree/entry.ts";
import { merge } from "./merge.ts";

/** Why a path is left as it is. */
export type Reason = Doubt | "conflict" | "limit" | "protected" | "failed";

export interface Plan {
  /** By path, from what is there now to what is to be. */
  steps: Map<string, Change>;
  left: Map<string, Reason>;
}

/** How to reverse a turn or its undo on the project as it is now, keeping what has been changed since. */
export function plan_reversal(project: Project, turn: Turn, made_by: MadeBy, with_doubts: boolean): Plan {
  const { snapshot, contents, history } = project;
  const plan: Plan = { steps: new Map(), left: new Map() };
  for (const { path, before, after, doubt } of history.changes(turn, made_by).reverse()) {
    const present = snapshot.get(path);
    const now = plan.steps.has(path) ? plan.steps.get(path)?.after : present;
    const aim_at = (target: Version) => plan.steps.set(path, { path, before: present, after: target });
    if (is_same(now, before) || plan.left.get(path) === "conflict") continue;
    if (!has_copy(before) || !has_copy(after)) plan.left.set(path, "limit");
    else if (doubt && !with_doubts) plan.left.set(path, doubt);
    else if (is_same(now, after) || (turn.is_restoring && !now && is_half_replaced(before, after))) aim_at(before);
    else {
      const merged = merge(contents, after, before, now);
      if (merged) aim_at(merged);
      else if (!plan.left.has(path)) plan.left.set(path, "conflict");
    }
  }
  for (const [path, { before, after }] of plan.steps) if (is_same(before, after)) plan.steps.delete(path);
  return plan;
}

/** A folder and a file cannot swap in one call, so an undo that was killed may have left neither. */
const is_half_replaced = (a: Version, b: Version) => a && b && (a.kind === "folder") !== (b.kind === "folder");

export function leave({ steps, left }: Plan, path: string, reason: Reason): void {
  if (steps.delete(path)) left.set(path, reason);
}
