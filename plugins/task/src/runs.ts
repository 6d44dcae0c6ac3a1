import {
  DowncityError,
  type EnterContext,
  is_downcity_error,
  message_of,
  type Session,
  type Turn,
  type TurnResult,
} from "@downcity/plugin-api";
import type { Context, Options } from "./options.ts";
import { all_tasks, change_task, change_tasks, pick_task, type Run } from "./tasks.ts";

type Outcome = Pick<TurnResult, "stop_reason" | "text"> & { error?: { message: string } };

/** A run is stored a moment before its turn begins. */
const SETTLE_MS = 10_000;

/** A run is known by the id of its session, which holds in every process and after a restart. */
export function task_of_session(session_id: string | undefined): string | undefined {
  return session_id?.match(/^task-([0-9a-f]{8})-\d+$/)?.[1];
}

/** Returns when the run has ended, or has been left waiting for approval. */
export async function run_task(id: string, context: Context) {
  const { task, run } = await claim_run(id, context);
  const note = `[Scheduled task ${id}, started ${new Date(run.started_at).toISOString()}. Nobody is there to answer questions.]`;
  let session: Session | undefined;
  try {
    session = await context.sessions.create({ id: run.session_id });
    const turn = await session.prompt({ query: `${task.prompt}\n\n${note}`, limits: context.options.limits });
    const result = await follow(turn, context);
    if (result) await record_outcome(run.session_id, result, context);
  } catch (error) {
    await record_outcome(
      run.session_id,
      { stop_reason: "error", text: "", error: { message: message_of(error) } },
      context,
    );
  } finally {
    await session?.close();
  }
  const { runs } = pick_task(id, await all_tasks(context), context);
  return describe_run(runs.find(({ session_id }) => session_id === run.session_id) ?? run, context);
}

/** Runs of one task never overlap, so a question that nobody answers is asked once and not on every tick. */
async function claim_run(id: string, context: Context) {
  const busy = (why: string) => new DowncityError("TASK_BUSY", `Task ${id} was not run, as ${why}.`);
  const [previous] = pick_task(id, await all_tasks(context), context).runs;
  const status = previous && (await describe_run(previous, context)).status;
  if (status === "running") throw busy("its last run has not ended");
  if (status === "waiting") throw busy(`session ${previous?.session_id} waits for approval. Answer that, or cancel it`);

  const started_at = Date.now();
  const run: Run = { session_id: `task-${id}-${started_at}`, started_at };
  const task = await change_task(
    id,
    (task) => {
      if (task.cancelled && context.caller.type === "schedule") throw busy("it was cancelled");
      if (task.runs[0]?.session_id !== previous?.session_id) throw busy("another run has just begun");
      return { ...task, runs: [run, ...task.runs].slice(0, context.options.kept_runs) };
    },
    context,
  );
  return { task, run };
}

/** The turn's result, or nothing if the call is stopped or an approval goes unanswered. */
async function follow(turn: Turn, { options, signal }: Context): Promise<TurnResult | undefined> {
  const given_up = Promise.withResolvers<undefined>();
  const give_up = () => given_up.resolve(undefined);
  let timer: ReturnType<typeof setTimeout> | undefined;
  async function watch() {
    for await (const event of turn) {
      clearTimeout(timer);
      if (event.type === "approval_request") timer = setTimeout(give_up, options.approval_wait_ms);
    }
    return turn.finished;
  }
  if (signal.aborted) return undefined;
  signal.addEventListener("abort", give_up);
  try {
    return await Promise.race([watch(), given_up.promise]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", give_up);
  }
}

/** Closing a session that waits for approval reports "stopped", yet its turn can go on. */
function is_over(run: Run): boolean {
  return run.outcome !== undefined && run.outcome.status !== "stopped";
}

/** Ignores other sessions, and the turns of a user who goes on talking in a run's session once it is over. */
export async function record_outcome(session_id: string, result: Outcome, context: EnterContext<Options>) {
  if (!task_of_session(session_id)) return;
  const outcome = {
    status: result.stop_reason,
    text: result.text.slice(0, context.options.kept_text).toWellFormed(),
    error: result.error?.message,
    finished_at: Date.now(),
  };
  const ended = (run: Run) => (run.session_id === session_id && !is_over(run) ? { ...run, outcome } : run);
  await change_tasks((tasks) => tasks.map((task) => ({ ...task, runs: task.runs.map(ended) })), context);
}

export async function describe_run(run: Run, context: Context) {
  const { session_id, outcome } = run;
  const about = { session_id, started_at: new Date(run.started_at).toISOString() };
  const session = await session_of(run, context);
  const approvals = (await session?.approvals()) ?? [];
  if (approvals.length > 0) return { ...about, status: "waiting", approvals };
  if (await session?.active_turn()) return { ...about, status: "running" };
  if (outcome) return { ...about, ...outcome, finished_at: new Date(outcome.finished_at).toISOString() };
  return { ...about, status: Date.now() - run.started_at < SETTLE_MS ? "running" : "interrupted" };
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
