import type { Caller, Job, JobOptions, Logger, Schedule } from "@downcity/plugin-api";
import { Activity, ignore } from "@downcity/support";
import { refuse_unknown, text_option } from "@downcity/workspace/checks";
import { DowncityError, message_of, type StorageScope } from "@downcity/workspace/protocol";
import { FORMAT, parse_records } from "../record-log.ts";
import { type JobChange, JobStore, job_key, SCHEDULE, type StoredJob } from "./job-store.ts";
import { next_time } from "./times.ts";

export interface SchedulerHost {
  readonly scope: StorageScope;
  readonly logger: Logger;
  has_tool(name: string): boolean;
  call_tool(call: { name: string; input: unknown; caller: Caller; user: string | undefined }): Promise<unknown>;
}

export interface PluginSchedule extends Schedule {
  /** With `user`, the job runs for that user. */
  set(job: JobOptions, user?: string): Promise<Job>;
}

/** Timers do not count the time that a machine sleeps, so the clock is looked at this often at least. */
const MAX_WAIT_MS = 30_000;
const RETRY_MS = 5000;
const CRASH_BACKOFF_MS = 3_600_000;
/** Hosts' clocks may differ by this much, and a run that one has made is still not made again by another. */
const CLOCK_SKEW_MS = 300_000;

const tool_of = (job: StoredJob) => `${job.plugin}_${job.action}`;
const public_job = ({ plugin: _plugin, user: _user, ...job }: StoredJob): Job => job;

/** Runs one Workspace's jobs. A run is claimed in storage before it starts, so only one process ever makes it. */
export class Scheduler {
  readonly #host: SchedulerHost;
  readonly #store: JobStore;
  readonly #running = new Set<string>();
  readonly #activity = new Activity();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #stopped = false;
  #started: Promise<void> | undefined;
  #unwatch: (() => void) | undefined;

  constructor(host: SchedulerHost) {
    this.#host = host;
    this.#store = new JobStore(host.scope);
  }

  /** Whether a job runs here now, or will. */
  get has_jobs(): boolean {
    return this.#running.size > 0 || (this.#started !== undefined && this.#runnable().length > 0);
  }

  /** Until this is called, jobs can be set and none runs. Call it again when the tools have changed. */
  async start(): Promise<void> {
    this.#started ??= this.#watch();
    await this.#started;
    this.#arm();
  }

  /** Starts no further run, and waits for those under way. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await this.#started?.catch(ignore);
    this.#unwatch?.();
    clearTimeout(this.#timer);
    await this.#activity.idle();
  }

  /** `has_action` is asked when a job is set. */
  for_plugin(plugin: string, has_action: (action: string) => boolean): PluginSchedule {
    return {
      set: (job, user) => this.#set({ plugin, user }, job, has_action),
      remove: async (id) => {
        let job: StoredJob | undefined;
        await this.#change(async () => {
          job = this.#store.jobs.get(job_key({ plugin, id }));
          return job ? [{ type: "remove", job }] : [];
        });
        return job !== undefined;
      },
      list: async () => {
        await this.#store.refresh();
        return [...this.#store.jobs.values()].filter((job) => job.plugin === plugin).map(public_job);
      },
    };
  }

  /** Sets the timer for the next job that can run here. */
  #arm(earliest_ms = 0): void {
    clearTimeout(this.#timer);
    if (!this.#started || this.#stopped) return;
    const next = this.#runnable().reduce((first, job) => Math.min(first, job.next_at), Number.POSITIVE_INFINITY);
    if (next === Number.POSITIVE_INFINITY) return;
    const wait = Math.min(Math.max(next - Date.now(), earliest_ms), MAX_WAIT_MS);
    this.#timer = setTimeout(
      () => this.#in_background(next > Date.now() ? this.#follow_clock() : this.#run_due()),
      wait,
    );
  }

  async #watch(): Promise<void> {
    this.#unwatch = await this.#host.scope.watch(SCHEDULE, () => this.#in_background(this.#store.refresh()));
    await this.#store.refresh();
    await this.#follow_clock();
  }

  /**
   * Corrects repeating jobs after the clock was set back, when their stored time would skip a match. The correction is
   * not stored, so that two hosts whose clocks disagree cannot keep correcting each other.
   */
  async #follow_clock(): Promise<void> {
    const now = Date.now();
    for (const job of [...this.#store.jobs.values()]) {
      if (job.cron === undefined || job.next_at <= now + CLOCK_SKEW_MS) continue;
      const latest = await next_time(job, now + CLOCK_SKEW_MS);
      if (latest !== undefined && job.next_at > latest) job.next_at = (await next_time(job, now)) ?? latest;
    }
  }

  async #set(
    { plugin, user }: Pick<StoredJob, "plugin" | "user">,
    options: JobOptions,
    has_action: (action: string) => boolean,
  ): Promise<Job> {
    const { id, action, cron, time_zone } = options;
    text_option("id", id);
    // `next_at` is let through, so that a listed job can be set again.
    refuse_unknown("schedule.set()", options, ["id", "action", "input", "at", "cron", "time_zone", "next_at"]);
    const refuse = (fault: string) =>
      new DowncityError("INVALID_SCHEDULE", `Job "${id}" cannot be scheduled: ${fault}`);
    if (!has_action(action)) throw refuse(`plugin "${plugin}" has no action "${action}".`);
    const next_at = await next_time(options, Date.now());
    if (next_at === undefined) throw refuse(`"${cron}" never matches.`);
    const input = JSON.parse(JSON.stringify(options.input ?? {}));
    const job: StoredJob = { plugin, id, action, input, cron, time_zone, next_at, user };
    await this.#change(async () => {
      const old = this.#store.jobs.get(job_key(job));
      // Plugins set their jobs each time they enter, which must not skip a run that was missed meanwhile.
      if (cron !== undefined && old?.cron === cron && old.time_zone === time_zone) job.next_at = old.next_at;
      return JSON.stringify(old) === JSON.stringify(job) ? [] : [{ type: "set", job }];
    });
    return public_job(job);
  }

  async #change(decide: () => Promise<JobChange[]>): Promise<void> {
    await this.#store.change(decide);
    this.#arm();
  }

  /** A job whose plugin is not here waits for it, and a job never overlaps itself. */
  #runnable(): StoredJob[] {
    const jobs = [...this.#store.jobs.values()];
    return jobs.filter((job) => !this.#running.has(job_key(job)) && this.#host.has_tool(tool_of(job)));
  }

  async #run_due(): Promise<void> {
    let due: StoredJob[] = [];
    await this.#store.change(() => {
      const now = Date.now();
      due = this.#stopped ? [] : this.#runnable().filter((job) => job.next_at <= now);
      return Promise.all(
        due.map(async (job): Promise<JobChange> => {
          const next_at = job.cron === undefined ? undefined : await next_time(job, now);
          if (next_at === undefined) return { type: "remove", job };
          return { type: "set", job: { ...job, next_at } };
        }),
      );
    });
    // Runs that were claimed just as the Agent left are handed back.
    if (this.#stopped && due.length > 0)
      return this.#store.change(async () => due.map((job) => ({ type: "set", job })));
    for (const job of due) this.#in_background(this.#run(job));
  }

  async #run(job: StoredJob): Promise<void> {
    const { plugin, id: job_id, input, user } = job;
    this.#running.add(job_key(job));
    try {
      const run = async () => {
        await this.#host.call_tool({ name: tool_of(job), input, user, caller: { type: "schedule", plugin, job_id } });
        this.#host.logger.info("A scheduled job ran.", { plugin, job_id });
      };
      await (job.cron === undefined ? run() : this.#run_unless_crashing(job, run));
    } catch (error) {
      this.#host.logger.error(`Scheduled job "${job_id}" failed: ${message_of(error)}`, { plugin, job_id });
    } finally {
      this.#running.delete(job_key(job));
    }
  }

  /**
   * Pauses a repeating job whose last two runs killed their processes. Each run appends a record, and removes the log
   * when it ends.
   */
  async #run_unless_crashing({ plugin, id }: StoredJob, run: () => Promise<void>): Promise<void> {
    const { scope } = this.#host;
    const key = ["runs", plugin, id];
    const lease = await scope.lease(key);
    // The last run is still under way in another process.
    if (!lease) return;
    try {
      const [, latest, ...more] = parse_records<{ at: number }>((await scope.read(key))?.records ?? [], key.join("/"));
      if (latest && Math.abs(Date.now() - (more.at(-1) ?? latest).at) < CRASH_BACKOFF_MS) {
        throw new Error("the processes that made its last two runs died, so it rests for an hour.");
      }
      await lease.append([JSON.stringify({ format: FORMAT, at: Date.now() })]);
      await run().finally(() => scope.remove(key));
    } finally {
      await lease.release();
    }
  }

  #in_background(work: Promise<void>): void {
    this.#activity.track(work).then(
      () => this.#arm(),
      (error) => {
        this.#host.logger.error(`The schedule cannot be used: ${message_of(error)}`);
        this.#arm(RETRY_MS);
      },
    );
  }
}
