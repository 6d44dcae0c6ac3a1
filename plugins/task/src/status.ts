import { type EnterContext, is_downcity_error, type Session, type TurnResult } from "@downcity/plugin-api";
import type { Context, Options } from "./options.ts";
import { change_tasks, type Run } from "./tasks.ts";

type Outcome = Pick<TurnResult, "stop_reason" | "text"> & { error?: { message: string } };

/** A run is stored a moment before its turn begins. */
const SETTLE_MS = 10_000;

/**
 * A run is known by the id that its session was created with, which holds in every process and after a restart. This gives
 * that id, without the suffix that a user's session has. Undefined if the session is no run.
 */
export function run_of_session(session_id: string | undefined): string | undefined {
  return session_id?.match(/^(task-[0-9a-f]{8}-\d+)(\.\w+)?$/)?.[1];
}

/** Closing a session that waits for the user reports "stopped", yet its turn can go on. */
function is_over(run: Run): boolean {
  return run.outcome !== undefined && run.outcome.status !== "stopped";
}

/** Ignores other sessions, and the turns of a user who goes on talking in a run's session once it is over. */
export async function record_outcome(session_id: string, result: Outcome, context: EnterContext<Options>) {
  const run_id = run_of_session(session_id);
  if (!run_id) return;
  const outcome = {
    status: result.stop_reason,
    text: result.text.slice(0, context.options.kept_text).toWellFormed(),
    error: result.error?.message,
    finished_at: Date.now(),
  };
  const ended = (run: Run) => (run.session_id === run_id && !is_over(run) ? { ...run, outcome } : run);
  await change_tasks((tasks) => tasks.map((task) => ({ ...task, runs: task.runs.map(ended) })), context);
}

/** What the session waits for the user to answer, if anything. */
export async function requests_of(session: Session) {
  const [approvals, questions] = await Promise.all([session.approvals(), session.questions()]);
  return approvals.length + questions.length > 0 ? { approvals, questions } : undefined;
}

export async function describe_run(run: Run, context: Context) {
  const { session_id, outcome } = run;
  const about = { session_id, started_at: new Date(run.started_at).toISOString() };
  const session = await session_of(run, context);
  const requests = session && (await requests_of(session));
  if (requests) return { ...about, status: "waiting", ...requests };
  if (await session?.active_turn()) return { ...about, status: "running" };
  if (outcome) return { ...about, ...outcome, finished_at: new Date(outcome.finished_at).toISOString() };
  return { ...about, status: Math.abs(Date.now() - run.started_at) < SETTLE_MS ? "running" : "interrupted" };
}

/** False if the run is in another process, which alone can stop it. */
export async function stop_run(run: Run, context: Context): Promise<boolean> {
  const session = await session_of(run, context);
  try {
    await session?.stop();
    await session?.close();
    return true;
  } catch (error) {
    if (is_downcity_error(error, "SESSION_LOCKED")) return false;
    throw error;
  }
}

/** The session of a run that may yet go on. */
async function session_of(run: Run, { sessions }: Context): Promise<Session | undefined> {
  if (is_over(run)) return undefined;
  try {
    return await sessions.get(run.session_id);
  } catch (error) {
    if (is_downcity_error(error, "SESSION_NOT_FOUND")) return undefined;
    throw error;
  }
}
