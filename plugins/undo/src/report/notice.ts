import type { Project } from "../project.ts";
import type { Turn } from "../store/history.ts";
import { lines_for } from "./names.ts";
import { without_parents } from "./outcome.ts";

/** What the model is told of turns that were undone or redone since it last heard. It holds paths, and no content. */
export function notice_of({ history }: Project, turns: readonly Turn[]): string {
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
