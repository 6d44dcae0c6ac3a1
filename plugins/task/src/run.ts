import { DowncityError, message_of, type Session, type Turn, type TurnResult } from "@downcity/plugin-api";
import type { Context } from "./options.ts";
import { describe_run, record_outcome, requests_of } from "./status.ts";
import { all_tasks, change_task, pick_task, type Run } from "./tasks.ts";

/** Returns when the run has ended, or has been left waiting for the user. */
export async function run_task(id: string, context: Context) {
  const { task, run } = await claim_run(id, context);
  const now = new Date(run.started_at).toISOString();
  const note = `[Scheduled task ${id}, started ${now}. Nobody is there to answer questions.]`;
  let session: Session | undefined;
  try {
    session = await context.sessions.create({ id: run.session_id });
    const turn = await session.prompt({ query: `${task.prompt}\n\n${note}`, limits: context.options.limits });
    const result = await follow(turn, session, context);
    if (result) await record_outcome(run.session_id, result, context);
  } catch (error) {
    const failure = { stop_reason: "error", text: "", error: { message: message_of(error) } } as const;
    await record_outcome(run.session_id, failure, context);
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
  if (status === "waiting") throw busy(`session ${previous?.session_id} waits for the user. Answer that, or cancel it`);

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

/** The turn's result, or nothing if the call is stopped or an approval or a question goes unanswered. */
async function follow(turn: Turn, session: Session, { options, signal }: Context): Promise<TurnResult | undefined> {
  const given_up = Promise.withResolvers<undefined>();
  const give_up = () => given_up.resolve(undefined);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const give_up_if_waiting = () => requests_of(session).then((requests) => requests && give_up(), given_up.reject);
  async function watch() {
    for await (const event of turn) {
      if (event.type !== "approval_request" && event.type !== "question") continue;
      clearTimeout(timer);
      timer = setTimeout(give_up_if_waiting, options.approval_wait_ms);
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
