import type { Job } from "@downcity/plugin-api";
import type { ProjectPlace, StorageScope } from "@downcity/workspace/protocol";
import type { Project } from "../agent/project.ts";
import { with_lock } from "../storage/lock.ts";
import { FORMAT, RecordLog } from "../storage/record-log.ts";
import { Queue } from "../support/async.ts";

export const SCHEDULE = ["schedule.jsonl"];

export interface StoredJob extends Job {
  plugin: string;
  place: ProjectPlace;
}

export type JobChange = { type: "set" | "remove"; job: StoredJob };
/** `generation` makes each rewrite of the log begin differently, which tells readers to start over. */
type JobRecord = JobChange | { type: "schedule"; format: number; generation: string };

export const job_key = ({ plugin, id }: { plugin: string; id: string }) => `${plugin}/${id}`;

/** The jobs in `schedule.jsonl`, which every process in the Workspace reads, and changes under a lock. */
export class JobBook {
  /** This project's jobs, by `job_key`. */
  readonly jobs = new Map<string, StoredJob>();
  /** Jobs of other projects that use the same Workspace id. They are kept, and never run here. */
  readonly #foreign = new Map<string, StoredJob>();
  readonly #scope: StorageScope;
  readonly #project: Project;
  readonly #log: RecordLog<JobRecord>;
  readonly #queue = new Queue();
  #records = 0;

  constructor(scope: StorageScope, project: Project) {
    this.#scope = scope;
    this.#project = project;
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
        const rewrite = this.#records === 0 || this.#records > 2 * (this.jobs.size + this.#foreign.size) + 100;
        const records = rewrite ? [...this.#snapshot(), ...changes] : changes;
        await this.#scope[rewrite ? "replace" : "append"](
          SCHEDULE,
          records.map((record) => JSON.stringify(record)),
        );
        await this.#read();
      }),
    );
  }

  #snapshot(): JobRecord[] {
    const jobs = [...this.jobs.values(), ...this.#foreign.values()];
    const header = { type: "schedule", format: FORMAT, generation: crypto.randomUUID() } as const;
    return [header, ...jobs.map((job) => ({ type: "set", job }) as const)];
  }

  async #read(): Promise<void> {
    const page = await this.#log.read();
    if (!page || page.from_start) {
      this.jobs.clear();
      this.#foreign.clear();
      this.#records = 0;
    }
    for (const record of page?.records ?? []) {
      this.#records++;
      if (record.type === "schedule") continue;
      const { job } = record;
      const ours = await this.#project.owns(job.place);
      const [jobs, key] = ours ? [this.jobs, job_key(job)] : [this.#foreign, `${job.place.path}\0${job_key(job)}`];
      if (record.type === "set") jobs.set(key, job);
      else jobs.delete(key);
    }
  }
}
