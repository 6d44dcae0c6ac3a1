import { DowncityError, type SessionContext, text_of } from "@downcity/plugin-api";
import type { Options } from "./options.ts";
import type { Project } from "./project.ts";
import type { Recorder } from "./recorder.ts";
import { describe_changes } from "./report/diff.ts";
import { describe_plan } from "./report/outcome.ts";
import { redo_turn, undo_turn } from "./restore/reverse.ts";
import type { Turn } from "./store/history.ts";

type Context = SessionContext<Options, Recorder>;

const MAX_CHOICES = 20;
const MAX_TITLE_LENGTH = 60;

export async function diff(args: string, context: Context): Promise<string> {
  const count = count_in(args || "1", "/diff");
  const { project, turns, title_of } = await look(context);
  const standing = turns.filter(({ undone }) => !undone);
  const turn = standing[count - 1];
  if (!turn) return too_few(project, standing, context);
  const changes = await project.locked(() => describe_changes(project, project.history.changes(turn, "turn")));
  return `The changes of ${title_of(turn)}:\n${changes}`;
}

export async function undo(args: string, context: Context): Promise<string> {
  if (args && args !== "all") throw invalid("/undo takes nothing, or `all`. To undo several turns, use /rewind.");
  const { project, turns, title_of } = await look(context, "idle");
  const turn = turns.find(({ undone, has_doubts }) => !undone || (args && has_doubts));
  if (!turn) return too_few(project, [], context);
  // The changes that were left lie between those that were taken back.
  if (turn.undone) await redo_turn(project, turn);
  const plan = await undo_turn(project, turn, next_number(turns), args === "all");
  return describe_plan(`Undid ${title_of(turn)}.`, plan);
}

export async function redo(args: string, context: Context): Promise<string> {
  if (args) throw invalid("/redo takes nothing. Repeat it to bring back more.");
  const { project, turns, title_of } = await look(context, "idle");
  const latest = turns.filter(({ undone }) => undone > 0 && undone === next_number(turns) - 1);
  const reports = [];
  for (const turn of latest.reverse())
    reports.push(describe_plan(`Redid ${title_of(turn)}.`, await redo_turn(project, turn)));
  return reports.join("\n\n") || "There is nothing to redo.";
}

export async function rewind(args: string, context: Context): Promise<string> {
  const count = args ? count_in(args, "/rewind") : await ask_how_far(context);
  const { project, turns, title_of } = await look(context, "idle");
  const standing = turns.filter(({ undone }) => !undone);
  if (count > standing.length) return too_few(project, standing, context);
  const reports = [];
  for (const turn of standing.slice(0, count))
    reports.push(describe_plan(`Undid ${title_of(turn)}.`, await undo_turn(project, turn, next_number(turns), false)));
  return reports.join("\n\n");
}

async function ask_how_far(context: Context): Promise<number> {
  const { turns, title_of } = await look(context, "idle");
  const standing = turns.filter(({ undone }) => !undone).slice(0, MAX_CHOICES);
  if (standing.length === 0) return 1;
  const choices = standing.map((turn, index) => `${index + 1} back: ${title_of(turn)}`);
  return choices.indexOf(await context.ask({ message: "Put the files back to before which turn?", choices })) + 1;
}

/** The session's turns that changed something, the latest first. */
async function look({ state, session, session_id }: Context, must_be?: "idle") {
  const project = await state.project();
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

function too_few({ history }: Project, { length }: readonly Turn[], { session_id }: Context): string {
  if (length > 0) return `Only ${length === 1 ? "one turn" : `${length} turns`} of this session can be undone.`;
  const other = history.turns().find((turn) => !turn.undone && turn.session_id !== session_id);
  return `This session has no changes to undo.${other ? ` The latest are in session ${other.session_id}.` : ""}`;
}

function count_in(args: string, command: string): number {
  if (/^[1-9]\d*$/.test(args)) return Number(args);
  throw invalid(`${command} takes how many turns to go back, such as 2.`);
}

const invalid = (message: string) => new DowncityError("INVALID_ARGUMENT", message);
