import type { Project } from "../project.ts";
import type { Turn } from "../store/history.ts";
import { apply } from "./apply.ts";
import { type Plan, plan_reversal } from "./plan.ts";
import { keep_protected } from "./protection.ts";
import { keep_repositories_whole } from "./repositories.ts";

const DOUBTS = ["between", "shared", "crash", "moved"];

/** Takes back a turn, as part of the undo that has this `number`. If it is cut off, the next undo finishes it. */
export async function undo_turn(project: Project, turn: Turn, number: number, with_doubts: boolean): Promise<Plan> {
  const { history } = project;
  // The way back is stored before any file changes.
  const plan = await project.locked(async () => {
    const plan = await make_plan(project, turn, "turn", with_doubts);
    for (const step of plan.steps.values()) history.add(turn, "undo", step);
    return plan;
  });
  return project.locked(async () => {
    await carry_out(project, plan);
    const has_doubts = plan.left.values().some((reason) => DOUBTS.includes(reason));
    history.mark_undone(turn, number, has_doubts);
    return plan;
  });
}

export function redo_turn(project: Project, turn: Turn): Promise<Plan> {
  return project.locked(async () => {
    const plan = await make_plan(project, turn, "undo", true);
    await carry_out(project, plan);
    project.history.mark_redone(turn);
    return plan;
  });
}

async function make_plan(project: Project, turn: Turn, made_by: "turn" | "undo", with_doubts: boolean) {
  await project.scan({ is_full: true });
  const plan = plan_reversal(project, project.history.changes(turn, made_by), with_doubts);
  keep_repositories_whole(project, plan);
  keep_protected(project, plan);
  return plan;
}

async function carry_out(project: Project, plan: Plan): Promise<void> {
  await apply(project, plan);
  await project.scan({ restored: new Set(plan.steps.keys()) });
}
