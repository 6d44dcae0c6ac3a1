import { DowncityError, type SessionContext, text_of } from "@downcity/plugin-api";
import type { Options } from "./options.ts";
import type { Project } from "./project.ts";
import type { Recorder } from "./recorder.ts";
import { show_card } from "./report/card.ts";
import { describe_changes } from "./report/diff.ts";
import { describe_plan } from "./report/outcome.ts";
import { redo_turn, undo_turn } from "./restore/reverse.ts";
import type { Turn } from "./store/history.ts";

type Context = SessionContext<Options, Recorder>;

const MAX_CHOICES = 20;
const MAX_TITLE_LENGTH = 60;

/** What a card's buttons say of a turn that another session made, or whose copies were dropped. */
const NOT_KEPT =
  "This session has no copies of that turn. They were dropped, or the session is a fork of the one that made it.";

export async function diff(args: string, context: Context): Promise<string> {
  const { turn_id } = named_in(args);
  const count = turn_id ? 1 : count_in(args || "1", "/diff");
  const { project, turns, title_of } = await session_turns(context);
  const standing = turns.filter((turn) => (turn_id ? turn.turn_id === turn_id : !turn.undone));
  const turn = standing[count - 1];
  if (!turn) return turn_id ? NOT_KEPT : too_few(project, standing, context);
  const changes = await project.locked(() => describe_changes(project, project.history.changes(turn, "turn")));
  return `The changes of ${turn_id ? "this turn" : title_of(turn)}:\n${changes}`;
}

export async function undo(args: string, context: Context): Promise<string> {
  const { turn_id, which, rest: all } = named_in(args);
  if (all && all !== "all") throw invalid("/undo takes nothing, or `all`. To undo several turns, use /rewind.");
  const { project, turns, title_of } = await session_turns(context, "idle");
  const meant = turns.filter((turn) => !turn_id || turn.turn_id === turn_id);
  const turn = meant.find(({ undone, has_doubts }) => !undone || (all && has_doubts));
  if (!turn && turn_id) {
    await show_card(project, { turn_id }, context);
    return meant.length > 0 ? "That turn is undone already." : NOT_KEPT;
  }
  if (!turn) return too_few(project, [], context);
  // The changes that were left lie between those that were taken back.
  if (turn.undone) await redo_turn(project, turn);
  const plan = await undo_turn(project, turn, next_number(turns), all === "all");
  await show_card(project, turn, context);
  return describe_plan(`Undid ${turn_id ? "this turn" : title_of(turn)}.`, plan, which);
}

export async function redo(args: string, context: Context): Promise<string> {
  const { turn_id, rest } = named_in(args);
  if (rest) throw invalid("/redo takes nothing. Repeat it to bring back more.");
  const { project, turns, title_of } = await session_turns(context, "idle");
  const is_meant = (turn: Turn) => (turn_id ? turn.turn_id === turn_id : turn.undone === next_number(turns) - 1);
  if (turn_id && !turns.some(is_meant)) return NOT_KEPT;
  const reports = [];
  for (const turn of turns.filter((each) => each.undone > 0 && is_meant(each)).reverse()) {
    reports.push(describe_plan(`Redid ${turn_id ? "this turn" : title_of(turn)}.`, await redo_turn(project, turn)));
    await show_card(project, turn, context);
  }
  if (turn_id && reports.length === 0) await show_card(project, { turn_id }, context);
  return reports.join("\n\n") || "There is nothing to redo.";
}

export async function rewind(args: string, context: Context): Promise<string> {
  const count = args ? count_in(args, "/rewind") : await ask_how_far(context);
  const { project, turns, title_of } = await session_turns(context, "idle");
  const standing = turns.filter(({ undone }) => !undone);
  if (count > standing.length) return too_few(project, standing, context);
  const reports = [];
  for (const turn of standing.slice(0, count)) {
    reports.push(describe_plan(`Undid ${title_of(turn)}.`, await undo_turn(project, turn, next_number(turns), false)));
    await show_card(project, turn, context);
  }
  return reports.join("\n\n");
}

/** Splits off the `turn <id>` with which a card's buttons name their turn. */
function named_in(args: string): { turn_id?: string | undefined; which?: string | undefined; rest: string } {
  const [which, turn_id] = /\bturn (\S+)$/.exec(args) ?? [];
  return { turn_id, which, rest: args.slice(0, args.length - (which?.length ?? 0)).trim() };
}

async function ask_how_far(context: Context): Promise<number> {
  const { turns, title_of } = await session_turns(context, "idle");
  const standing = turns.filter(({ undone }) => !undone).slice(0, MAX_CHOICES);
  if (standing.length === 0) return 1;
  const choices = standing.map((turn, index) => `${title_of(turn)} (${index + 1} back)`);
  return choices.indexOf(await context.ask({ message: "Put the files back to before which turn?", choices })) + 1;
}

/** The session's turns that changed something, the latest first. */
async function session_turns(context: Context, must_be?: "idle") {
  const { state, session, session_id } = context;
  const project = await state.project_for(context);
  const is_working = () => project.claims.all().some((claim) => claim.session_id === session_id && !claim.ended_at);
  if (must_be && is_working())
    throw new DowncityError("UNDO_BUSY", "This session's turn is still changing files. Stop it, or let it finish.");
  const turns = await project.locked(async () => {
    // What a killed process had changed is recorded only now.
    if (project.claims.all().length > 0) await project.scan();
    return project.history.turns(session_id);
  });
  const messages = await session.messages();
  const title_of = ({ turn_id }: Turn) => {
    const prompt = messages.find((message) => message.role === "user" && message.turn_id === turn_id);
    const [line = ""] = (prompt?.role === "user" ? text_of(prompt.content) : "").trim().split("\n", 1);
    return line
      ? `"${line.slice(0, MAX_TITLE_LENGTH).toWellFormed()}${line.length > MAX_TITLE_LENGTH ? "…" : ""}"`
      : "a turn";
  };
  return { project, turns, title_of };
}

const next_number = (turns: readonly Turn[]) => turns.reduce((most, { undone }) => Math.max(most, undone), 0) + 1;

async function too_few({ history }: Project, { length }: readonly Turn[], { session_id, sessions }: Context) {
  if (length > 0) return `Only ${length === 1 ? "one turn" : `${length} turns`} of this session can be undone.`;
  const latest = history.turns().find((turn) => !turn.undone && turn.session_id !== session_id);
  // That session may have been removed, or be another user's.
  const other = latest && (await sessions.get(latest.session_id).catch(() => undefined));
  return `This session has no changes to undo.${other ? ` The latest are in session ${other.id}.` : ""}`;
}

function count_in(args: string, command: string): number {
  if (/^[1-9]\d*$/.test(args)) return Number(args);
  throw invalid(`${command} takes how many turns to go back, such as 2.`);
}

const invalid = (message: string) => new DowncityError("INVALID_ARGUMENT", message);
