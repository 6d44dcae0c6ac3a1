import type { Project } from "../project.ts";
import type { MadeBy, Turn } from "../store/history.ts";
import { DOUBTS } from "../tree/entry.ts";
import { apply } from "./apply.ts";
import { type Plan, plan_reversal } from "./plan.ts";
import { keep_protected } from "./protection.ts";
import { keep_repositories_whole } from "./repositories.ts";

/** Takes back a turn, as part of the undo that has this `number`. */
export function undo_turn(project: Project, turn: Turn, number: number, with_doubts: boolean): Promise<Plan> {
  return reverse(project, turn, "turn", with_doubts, ({ left }) => {
    const has_doubts = left.values().some((reason) => DOUBTS.some((doubt) => doubt === reason));
    project.history.mark_undone(turn, number, has_doubts);
  });
}

export function redo_turn(project: Project, turn: Turn): Promise<Plan> {
  return reverse(project, turn, "undo", true, () => project.history.mark_redone(turn));
}

/** The way back is stored before any file changes. If this is cut off, the same command finishes it. */
async function reverse(project: Project, turn: Turn, made_by: MadeBy, with_doubts: boolean, end: (plan: Plan) => void) {
  const plan = await project.locked(async () => {
    await project.scan({ is_full: true });
    const plan = plan_reversal(project, turn, made_by, with_doubts);
    keep_repositories_whole(project, plan);
    keep_protected(project, plan);
    if (made_by === "turn") for (const step of plan.steps.values()) project.history.add(turn, "undo", step);
    project.history.mark_restoring(turn);
    return plan;
  });
  return project.locked(async () => {
    await apply(project, plan);
    await project.scan({ restored: new Set(plan.steps.keys()) });
    end(plan);
    return plan;
  });
}
