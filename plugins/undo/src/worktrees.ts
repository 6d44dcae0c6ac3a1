// A repository's worktrees share one git folder. What the user or an agent does in another of them changes it too.
import { posix } from "node:path";
import type { Contents } from "./store/contents.ts";
import type { Snapshot } from "./store/snapshot.ts";
import type { Change } from "./tree/entry.ts";
import { is_within, OUTER_GIT, type Place } from "./tree/paths.ts";

/** The files that each worktree has to itself. Those of the main one lie at the top. */
const POSITION = /^(?:worktrees\/([^/]+)\/)?(HEAD|index|logs\/HEAD)$/;

/** The project's git folder, if these changes show that git was used in a worktree outside the project. */
export function shared_git_folder(
  { place, snapshot, contents }: { place: Place; snapshot: Snapshot; contents: Contents },
  changes: readonly Change[],
): string | undefined {
  const folder = place.has_outer_git ? OUTER_GIT : ".git";
  const names = [...(snapshot.listing(`${folder}/worktrees`)?.keys() ?? [])];
  if (names.length === 0) return undefined;

  const root = place.absolute("");
  const top_of = (name: string) => {
    const own = `${folder}/worktrees/${name}`;
    return posix.resolve(place.absolute(own), contents.text_of(snapshot.get(`${own}/gitdir`)).trimEnd(), "..");
  };
  const linked = names.find((name) => is_within(top_of(name), root));
  const is_outside = (name: string | undefined) => name !== linked && !(name && is_within(root, top_of(name)));

  const shows_work = ({ path, before, after }: Change) => {
    const [, name, file] = (is_within(folder, path) && POSITION.exec(path.slice(folder.length + 1))) || [];
    if (!file || !after) return false;
    // `git gc` shortens the logs of all worktrees, wherever it runs.
    const is_shortened = file === "logs/HEAD" && after.size <= (before?.size ?? 0);
    return !is_shortened && is_outside(name);
  };
  return changes.some(shows_work) ? folder : undefined;
}
