// The card under a turn, which names what the turn changed and offers its diff and its undo.
import type { SessionContext } from "@downcity/plugin-api";
import type { Project } from "../project.ts";
import type { Turn } from "../store/history.ts";
import type { Change } from "../tree/entry.ts";
import { git_folder_of } from "../tree/git.ts";
import { to_text } from "../tree/paths.ts";
import { patches_of } from "./diff.ts";
import { lines_for, quoted } from "./names.ts";
import { without_parents } from "./outcome.ts";

const MAX_FILES = 8;
const MAX_REPOSITORIES = 3;
const MAX_NAME_LENGTH = 300;

/** Shows the card of the turn as it stands now, in place of any earlier one. */
export async function show_card(
  project: Project,
  { turn_id }: Pick<Turn, "turn_id">,
  { show, session_id }: Pick<SessionContext, "show" | "session_id">,
): Promise<void> {
  const turn = project.history.turns(session_id).find((each) => each.turn_id === turn_id);
  const markdown = turn && (await project.locked(() => describe_card(project, turn)));
  if (!markdown) return;
  const action = (label: string, command: string) => ({ label, command, args: `turn ${turn_id}` });
  const actions = [action("Diff", "diff"), turn.undone ? action("Redo", "redo") : action("Undo", "undo")];
  // An undo is done even if another process has locked the session. `show` logs that, and the card's buttons catch up.
  await show({ id: turn_id, place: "card", markdown, actions }).catch(() => {});
}

/** Undefined if the turn has no changes of its own. */
function describe_card(project: Project, turn: Turn): string | undefined {
  const { own, patch_for } = patches_of(project, project.history.changes(turn, "turn"));
  if (own.size === 0) return undefined;
  const paths = without_parents(own.keys()).sort();
  const files = paths.filter((path) => !git_folder_of(path));
  const lines = files
    .slice(0, MAX_FILES)
    .map((path) => `${code(quoted(to_text(path)))} ${amount(own.get(path) as Change, patch_for(path))}`.trim());
  if (files.length > MAX_FILES) lines.push(`and ${files.length - MAX_FILES} more`);
  lines.push(...lines_for(paths.filter(git_folder_of)).slice(0, MAX_REPOSITORIES).map(code));
  const what = files.length === 0 ? "git's state" : files.length === 1 ? "1 file" : `${files.length} files`;
  return `**${turn.undone ? "Undone: the changes to" : "Changed"} ${what}**\n\n- ${lines.join("\n- ")}`;
}

function amount({ before, after }: Change, patch: string): string {
  const [, ...hunks] = patch.split(/^@@ /m);
  const lines = hunks.flatMap((hunk) => hunk.split("\n").slice(1));
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  if (!after) return "deleted";
  if (!before) return lines.length > 0 ? `new, +${count("+")}` : "new";
  return lines.length > 0 ? `+${count("+")} −${count("-")}` : "";
}

/** A name as a code span, which nothing in the name can close. */
const code = (name: string) => `\`${name.slice(-MAX_NAME_LENGTH).toWellFormed().replaceAll("`", "\\u0060")}\``;
