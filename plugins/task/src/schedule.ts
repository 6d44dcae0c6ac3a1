import { DowncityError, message_of } from "@downcity/plugin-api";
import type { Context } from "./options.ts";
import { change_tasks, type Task } from "./tasks.ts";

interface Request {
  prompt: string;
  in_minutes?: number;
  at?: string;
  cron?: string;
  time_zone?: string;
}

/** How long ago still counts as now. */
const GRACE_MS = 60_000;

const invalid = (message: string) => new DowncityError("INVALID_SCHEDULE", message);

export async function schedule_task(request: Request, context: Context) {
  const { prompt, cron, time_zone } = request;
  const { schedule, options } = context;
  await check_time(request, options.min_interval_ms);
  const at = request.in_minutes === undefined ? request.at : Math.round(Date.now() + request.in_minutes * 60_000);
  const id = crypto.randomUUID().slice(0, 8);

  // The task is stored first, because its job may be due at once.
  const jobs = new Set((await schedule.list()).map((job) => job.id));
  const task: Task = { id, prompt, cron, time_zone, created_at: Date.now(), runs: [] };
  await change_tasks((tasks) => {
    // Another session may be between storing its task and setting the job.
    const is_new = (task: Task) => task.runs.length === 0 && Date.now() - task.created_at < GRACE_MS;
    const is_live = (task: Task) => !task.cancelled && (jobs.has(task.id) || is_new(task));
    if (tasks.filter(is_live).length >= options.max_tasks) {
      throw new DowncityError("TASK_LIMIT", `There are max_tasks (${options.max_tasks}) already. Cancel one first.`);
    }
    const forgotten = tasks.filter((task) => !is_live(task)).slice(0, -options.max_tasks);
    return [...tasks.filter((task) => !forgotten.includes(task)), task];
  }, context);

  try {
    const job = await schedule.set({ id, action: "run", input: { id }, at, cron, time_zone });
    return { id, next_at: new Date(job.next_at).toISOString() };
  } catch (error) {
    await change_tasks((tasks) => tasks.filter((task) => task.id !== id), context);
    throw error;
  }
}

/** Refuses what the host's schedule would take: a time long past, which it runs at once, and too eager a pattern. */
async function check_time({ in_minutes, at, cron, time_zone }: Request, min_interval_ms: number): Promise<void> {
  if ([in_minutes, at, cron].filter((when) => when !== undefined).length !== 1) {
    throw invalid("Give exactly one of in_minutes, at and cron.");
  }
  const { Cron, CronDate } = await import("croner");
  let times: number[] = [];
  try {
    if (at !== undefined) times = [new CronDate(at.trim().replace(" ", "T"), time_zone).getTime()];
    if (cron !== undefined) times = new Cron(cron, { timezone: "UTC" }).nextRuns(100).map(Number);
  } catch (error) {
    const remedy = at === undefined ? "" : " Give a time like 2030-01-31T09:00, and any time_zone like Europe/Paris.";
    throw invalid(`"${at ?? cron}" cannot be scheduled: ${message_of(error)}${remedy}`);
  }
  // Models seldom know the date.
  if (times.some((time) => time < Date.now() - GRACE_MS)) {
    throw invalid(`${at} has passed: it is now ${new Date().toISOString()}. Give a later time, or in_minutes.`);
  }
  if (times.some((time, index) => time - (times[index - 1] ?? -Infinity) < min_interval_ms)) {
    throw invalid(`"${cron}" would run more often than min_interval_ms (${min_interval_ms}). Give a slower pattern.`);
  }
}
