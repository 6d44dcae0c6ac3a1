import type { Job } from "@downcity/plugin-api";
import { Queue } from "@downcity/support";
import type { StorageScope } from "@downcity/workspace/protocol";
import { with_lock } from "../lock.ts";
import { FORMAT, RecordLog } from "../record-log.ts";

export const SCHEDULE = ["schedule.jsonl"];

export interface StoredJob extends Job {
  plugin: string;
  /** Whom it runs for. */
  user?: string | undefined;
}

export type JobChange = { type: "set" | "remove"; job: StoredJob };
/** `generation` makes each rewrite of the log begin differently, which tells readers to start over. */
type JobRecord = JobChange | { type: "schedule"; format: number; generation: string };

export const job_key = ({ plugin, id }: { plugin: string; id: string }) => `${plugin}/${id}`;

/** A whole log that holds these jobs. */
export function schedule_lines(jobs: readonly StoredJob[]): string[] {
  const header = { type: "schedule", format: FORMAT, generation: crypto.randomUUID() };
  return [header, ...jobs.map((job) => ({ type: "set", job }))].map((record) => JSON.stringify(record));
}

/** The jobs in `schedule.jsonl`, which every process in the Workspace reads, and changes under a lock. */
export class JobStore {
  /** By `job_key`. */
  readonly jobs = new Map<string, StoredJob>();
  readonly #scope: StorageScope;
  readonly #log: RecordLog<JobRecord>;
  readonly #queue = new Queue();
  #records = 0;

  constructor(scope: StorageScope) {
    this.#scope = scope;
    this.#log = new RecordLog(scope, SCHEDULE, "schedule.jsonl");
  }

  refresh(): Promise<void> {
    return this.#queue.run(() => this.#read());
  }

  /** `decide` sees the latest jobs, and no other process changes them until its changes are stored. */
  change(decide: () => Promise<JobChange[]>): Promise<void> {
    return this.#queue.run(() =>
      with_lock(this.#scope, ["schedule.lock"], async () => {
        await this.#read();
        const changes: JobRecord[] = await decide();
        if (changes.length === 0) return;
        const rewrite = this.#records === 0 || this.#records > 2 * this.jobs.size + 100;
        const lines = changes.map((record) => JSON.stringify(record));
        if (rewrite) await this.#scope.replace(SCHEDULE, [...schedule_lines([...this.jobs.values()]), ...lines]);
        else await this.#scope.append(SCHEDULE, lines);
        await this.#read();
      }),
    );
  }

  async #read(): Promise<void> {
    const page = await this.#log.read();
    if (!page || page.from_start) {
      this.jobs.clear();
      this.#records = 0;
    }
    for (const record of page?.records ?? []) {
      this.#records++;
      if (record.type === "schedule") continue;
      // Format 1 stored a place with each job.
      const { place: _place, ...job } = record.job as StoredJob & { place?: unknown };
      if (record.type === "set") this.jobs.set(job_key(job), job);
      else this.jobs.delete(job_key(job));
    }
  }
}
