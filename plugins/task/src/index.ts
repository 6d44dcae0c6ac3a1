import { DowncityError, define_plugin, plain_text } from "@downcity/plugin-api";
import { z } from "zod";
import { options } from "./options.ts";
import { run_task } from "./run.ts";
import { schedule_task } from "./schedule.ts";
import { describe_run, record_outcome, run_of_session, stop_run } from "./status.ts";
import { all_tasks, change_task } from "./tasks.ts";

const id = z.string().describe("The task's id.");

/**
 * Gives the model these tools:
 *
 * - `task_schedule { prompt, in_minutes | at | cron, time_zone? }` returns the task's `id` and `next_at`.
 * - `task_list` returns the time, and each task with its latest runs. A run has a `session_id`, `text`, `error` and a
 *   `status`: `running`, `waiting`, `interrupted` if its process died, or else its turn's `stop_reason`.
 * - `task_cancel { id }` removes a task, and stops a run that is under way or waiting. With local storage it cannot
 *   stop a run in another process, and says so.
 * - `task_run { id }` runs a task now, and returns the outcome.
 *
 * A run cannot schedule or run tasks, but it can cancel them, its own included. Runs of one task never overlap.
 *
 * A run asks the Agent's `on_approval` and `on_question`. With no answer it is `waiting`, and `task_list` shows its
 * `approvals` and `questions`. Answer with `session.respond()` or `session.answer()`.
 */
export default define_plugin({
  name: "task",
  description: "Lets the Agent schedule prompts for later, once or again and again.",
  options,

  actions: {
    schedule: {
      description:
        "Have a prompt run later, once or on a schedule. Give exactly one of in_minutes, at and cron. " +
        "Each run is a new session that knows nothing of this conversation, so the prompt must stand on its own.",
      // Strict, as a task that lost its `timezone` would run at the wrong hour.
      input: z.strictObject({
        prompt: z.string().trim().min(1).max(10_000),
        in_minutes: z.number().nonnegative().max(10_000_000).optional().describe("Run once, this long from now."),
        at: z.string().optional().describe("Run once at this ISO 8601 time, such as 2030-01-31T09:00."),
        cron: z.string().optional().describe("Run whenever this cron pattern matches, such as 0 9 * * MON-FRI."),
        time_zone: z.string().optional().describe("An IANA name, for at and cron. Defaults to this machine's zone."),
      }),
      display: { title: "Schedule: {prompt}" },
      for_model: plain_text,
      execute(request, context) {
        refuse_in_a_run(context.session_id);
        return schedule_task(request, context);
      },
    },

    list: {
      description: "List the tasks with their next run and how their latest runs went. Also tells the time.",
      display: { title: "List tasks" },
      for_model: plain_text,
      read_only: true,
      async execute(_input, context) {
        const jobs = new Map((await context.schedule.list()).map((job) => [job.id, job]));
        const tasks = (await all_tasks(context)).map(async ({ id, prompt, cron, time_zone, cancelled, runs }) => {
          const job = jobs.get(id);
          return {
            id,
            prompt,
            cron,
            time_zone,
            status: job ? "scheduled" : cancelled ? "cancelled" : "ended",
            next_at: job && new Date(job.next_at).toISOString(),
            runs: await Promise.all(runs.map((run) => describe_run(run, context))),
          };
        });
        const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
        return { now: new Date().toISOString(), time_zone: timeZone, tasks: await Promise.all(tasks) };
      },
    },

    cancel: {
      description: "Cancel a task, and stop its run if one is under way.",
      input: z.object({ id }),
      display: { title: "Cancel task {id}" },
      for_model: plain_text,
      async execute({ id }, context) {
        const task = await change_task(id, (task) => ({ ...task, cancelled: true }), context);
        await context.schedule.remove(id);
        const [run] = task.runs;
        // A run may cancel its own task, when the job is done, and still give its answer.
        const stopped = !run || run.session_id === run_of_session(context.session_id) || (await stop_run(run, context));
        return { id, status: "cancelled", note: stopped ? undefined : "Its last run goes on in another process." };
      },
    },

    run: {
      description: "Run a task now and wait for the outcome. Its schedule stays as it is.",
      input: z.object({ id }),
      display: { kind: "execute", title: "Run task {id}" },
      for_model: plain_text,
      execute({ id }, context) {
        refuse_in_a_run(context.session_id);
        return run_task(id, context);
      },
    },
  },

  // A run that waited for the user ends later, in whichever process answered.
  on_event: (event, context) => event.type === "turn_finish" && record_outcome(event.session_id, event, context),
});

/** Runs that start runs could multiply with nobody watching. */
function refuse_in_a_run(session_id: string | undefined): void {
  if (!run_of_session(session_id)) return;
  const message = "A task's run cannot schedule or run tasks. Say in your answer what should follow.";
  throw new DowncityError("TASK_LIMIT", message);
}
