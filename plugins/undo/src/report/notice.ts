import type { Project } from "../project.ts";
import type { Turn } from "../store/history.ts";
import { lines_for } from "./names.ts";
import { without_parents } from "./outcome.ts";

/** What the model is told of turns that were undone or redone since it last heard. It is given once. */
export async function take_notice(project: Project, session_id: string): Promise<string | undefined> {
  const { history } = project;
  const untold = history.turns(session_id).filter((turn) => Boolean(turn.undone) !== Boolean(turn.told_undone));
  if (untold.length === 0) return undefined;
  const notice = notice_of(project, untold);
  await project.locked(() => untold.forEach(history.mark_told, history));
  return notice;
}

/** It holds paths, and no content. */
function notice_of({ history }: Project, turns: readonly Turn[]): string {
  const paths_of = (some: readonly Turn[]) => {
    const changes = some.flatMap((turn) => history.changes(turn, turn.undone ? "undo" : "turn"));
    return lines_for(without_parents(new Set(changes.map(({ path }) => path)))).join("\n");
  };
  const undone = paths_of(turns.filter((turn) => turn.undone));
  const redone = paths_of(turns.filter((turn) => !turn.undone));
  const sections = [
    undone && `The user undid your earlier changes to these. Read them again before you rely on them:\n${undone}`,
    redone && `The user brought back your changes to these, which had been undone:\n${redone}`,
  ].filter(Boolean);
  return sections.length > 0 ? `<undo>\n${sections.join("\n")}\n</undo>` : "";
}
