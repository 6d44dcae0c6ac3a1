// What the user is told of an undo or a redo, and of changes that are out of undo's reach.
import type { Plan, Reason } from "../restore/plan.ts";
import { type Change, has_copy } from "../tree/entry.ts";
import { parent_of } from "../tree/paths.ts";
import { fenced, lines_for } from "./names.ts";

const LIMITS = "Undo has no copy, as they are past its limits on size or lie in a large ignored folder";

const headings = (take_all: string): Record<Reason, string> => ({
  conflict: "Conflicts. These have been changed since, and were left as they are",
  limit: `Left as they are. ${LIMITS}`,
  protected: "Left as they are, because they are protected from the agent",
  failed: "Left as they are, because they could not be written. Check the disk's space and their permissions",
  between: `Left as they are. They changed between the turn's calls, by you or by a background job. ${take_all}`,
  shared: `Conflicts. Another session or git worktree was at work when these changed, so they may be its work. ${take_all}`,
  crash: `Left as they are. They changed after the turn was cut off, so they may be yours. ${take_all}`,
  moved: `Left as they are. They may hold what was moved or packed from where undo has no copy. ${take_all}`,
});

/** `which` is how the command named its turn, if it did. */
export function describe_plan(heading: string, { steps, left }: Plan, which = ""): string {
  const reasons = headings(`\`${`/undo all ${which}`.trim()}\` takes these back too`);
  const verb = (path: string) => (steps.get(path)?.after ? "restored  " : "removed   ");
  const done = lines_for(without_parents(steps.keys()), verb);
  const sections = [done.length > 0 ? `${heading}\n${fenced(done.join("\n"))}` : `${heading} No file had to change.`];
  for (const [reason, paths] of Map.groupBy(left.keys(), (path) => left.get(path) as Reason))
    sections.push(`${reasons[reason]}:\n${fenced(lines_for(without_parents(paths)).join("\n"))}`);
  return sections.join("\n\n");
}

/** Undefined if all of them can be undone. */
export function describe_uncopied(changes: readonly Change[]): string | undefined {
  const lost = changes.filter(
    ({ before, after, doubt }) => doubt !== "between" && !(has_copy(before) && has_copy(after)),
  );
  const lines = lines_for(new Set(lost.map(({ path }) => path)));
  return lines.length > 0
    ? `This turn's changes to these cannot be undone. ${LIMITS}:\n${fenced(lines.join("\n"))}`
    : undefined;
}

/** Leaves out each folder that holds another of the paths. */
export function without_parents(paths: Iterable<string>): string[] {
  const all = [...paths];
  const parents = new Set(all.map(parent_of));
  return all.filter((path) => !parents.has(path));
}
