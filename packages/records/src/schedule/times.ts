import type { JobOptions } from "@downcity/plugin-api";
import { DowncityError, message_of } from "@downcity/workspace/protocol";

const ISO_TIME = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$/i;

/** When a job is first due after `now`. Undefined for a cron pattern that never matches again. */
export async function next_time(job: JobOptions, now: number): Promise<number | undefined> {
  const { id, at, cron, time_zone } = job;
  try {
    if ((at === undefined) === (cron === undefined)) throw new Error("give either `at` or `cron`.");
    if (time_zone !== undefined) new Intl.DateTimeFormat("en", { timeZone: time_zone });
    const { Cron, CronDate } = await import("croner");
    if (cron !== undefined) return new Cron(cron, { timezone: time_zone }).nextRun(new Date(now))?.getTime();
    const time =
      typeof at === "string" ? read_time(at, (local) => new CronDate(local, time_zone).getTime()) : Number(at);
    if (!Number.isFinite(time)) throw new Error("`at` must be a Date, milliseconds, or text like 2030-01-31T09:00.");
    return time;
  } catch (cause) {
    throw new DowncityError("INVALID_SCHEDULE", `Job "${id}" cannot be scheduled: ${message_of(cause)}`, { cause });
  }
}

function read_time(text: string, in_zone: (local: string) => number): number {
  const [, date, time, , , offset] = ISO_TIME.exec(text.trim()) ?? [];
  // Date.parse would take 30 February for a day in March.
  if (!date || new Date(`${date}T00:00Z`).toJSON()?.slice(0, 10) !== date) return Number.NaN;
  const full = `${date}T${time?.slice(1) ?? "00:00"}`.toUpperCase();
  return offset ? Date.parse(full) : in_zone(full.length === 16 ? `${full}:00` : full);
}
