import type { Claim, StoredClaim } from "./claims.ts";
import type { Owner } from "./store/history.ts";
import { type Change, type Doubt, has_copy } from "./tree/entry.ts";
import { git_folder_of, PLACEHOLDER } from "./tree/git.ts";
import { is_within } from "./tree/paths.ts";
import type { Found } from "./tree/scan.ts";

/** File times lag behind the clock by up to this much. */
const CLOCK_LAG_MS = 50;

/**
 * Gives each change to the turns that may have made it. One that no turn may have made is the user's. `shared_folder` is
 * one in which somebody else is known to have worked meanwhile.
 */
export function* attribute(
  found: readonly Found[],
  claims: readonly StoredClaim[],
  shared_folder: string | undefined,
): Generator<[Owner, Change]> {
  const calls = claims.filter(({ span }) => span === "call");
  // A killed tool may have left a temporary file.
  const commands = calls.filter(({ paths, ended_at }) => !paths || ended_at);
  const turns = claims.filter(({ span, ended_at }) => span === "turn" && ended_at === undefined);
  const copied = new Set(found.flatMap(({ before }) => (before && has_copy(before) ? before.ino : [])));
  const has_loss = found.some(({ path, before, after }) => !after && !has_copy(before) && !git_folder_of(path));

  for (const { path, before, after, at, born_at = Number.POSITIVE_INFINITY } of found) {
    if (!before && PLACEHOLDER.test(path) && (after?.kind === "folder" || after?.size === 0)) continue;
    const names_it = ({ paths }: Claim) => paths?.some((each) => is_within(path, each));
    const named = calls.filter(names_it);
    const candidates = [named, commands, turns].find(({ length }) => length > 0) ?? [];
    const by_turn = new Map(candidates.map((claim) => [`${claim.session_id} ${claim.turn_id}`, claim]));
    const doubt_of = ({ span, since, paths, beside, ended_at = at }: StoredClaim): Doubt | undefined => {
      if (span === "turn") return "between";
      if (shared_folder && is_within(shared_folder, path)) return "shared";
      if (by_turn.size > 1 || beside.some((other) => names_it(other) ?? !paths)) return "shared";
      if (at > ended_at) return "crash";
      // It may be all that remains of what was deleted, as after `gzip`.
      if (has_loss && !before && after?.kind === "file" && !copied.has(after.ino) && !git_folder_of(path))
        return "moved";
      // It is older than the turn, and came from where undo cannot put it back.
      const is_foreign = after && after.ino !== before?.ino && !copied.has(after.ino);
      return is_foreign && born_at < since - CLOCK_LAG_MS ? "moved" : undefined;
    };
    for (const claim of by_turn.values()) yield [claim, { path, before, after, doubt: doubt_of(claim) }];
  }
}
