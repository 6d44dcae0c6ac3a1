import { unless_failed } from "@downcity/workspace/checks";
import {
  DowncityError,
  type ProjectPlace,
  type StorageKey,
  type WorkspaceStorageProvider,
} from "@downcity/workspace/protocol";
import { blobs_key, folder_key, inbox_key, running_key, SUFFIX, session_key } from "../keys.ts";
import { with_lock } from "../lock.ts";
import { parse_records } from "../record-log.ts";
import { job_key, SCHEDULE, type StoredJob, schedule_lines } from "../schedule/job-store.ts";
import type { MixedItem } from "./folder.ts";

// Format 1 kept all projects of one id in one folder, with a place on each session and job. This reads those places.

const PAGE_RECORDS = 200;

/** An Agent's sessions, archived or not, and its jobs. */
export async function agent_items(storage: WorkspaceStorageProvider, key: StorageKey): Promise<MixedItem[]> {
  const items: MixedItem[] = await job_items(storage, key);
  for (const archived of [false, true]) {
    for (const { id, ...about } of await placed_logs(storage, key, archived)) {
      items.push({ ...about, move: (to) => move_session(storage, key, to, id, archived) });
    }
  }
  return items;
}

/** The session logs under a key, each with its last place. One that cannot be read stays where it is. */
export async function placed_logs(storage: WorkspaceStorageProvider, key: StorageKey, archived = false) {
  const scope = storage.scope(key);
  const logs: { id: string; place: ProjectPlace; created_at: number; workspace_id?: string | undefined }[] = [];
  for (const { name } of await scope.list(folder_key(archived))) {
    if (!name.endsWith(SUFFIX)) continue;
    const id = name.slice(0, -SUFFIX.length);
    const read = (offset: number) => scope.read(session_key(id, archived), { offset, limit: PAGE_RECORDS });
    let page = await read(0);
    const header = parse(page?.records[0]);
    let place = header?.place;
    while (page) {
      place = parse(page.records.findLast((line) => line.startsWith('{"type":"moved"')))?.place ?? place;
      page = page.records.length === PAGE_RECORDS ? await read(page.offset) : undefined;
    }
    if (typeof place?.path === "string")
      logs.push({ id, place, created_at: header?.created_at ?? 0, workspace_id: header?.workspace_id });
  }
  return logs;
}

/** The log goes last, so that a move that was cut short is found again. */
export async function move_session(
  storage: WorkspaceStorageProvider,
  from: StorageKey,
  to: StorageKey,
  id: string,
  archived = false,
): Promise<void> {
  const root = storage.scope([]);
  const exists = async (key: StorageKey) => (await root.read([...from, ...key], { limit: 1 })) !== undefined;
  const log = session_key(id, archived);
  if (!(await exists(log))) return;
  const lease = await root.lease([...from, ...log]);
  if (!lease) {
    const message = `Session "${id}" must move to its own project's storage, and an older Downcity is writing it.`;
    throw new DowncityError("SESSION_LOCKED", `${message} End that process, and try again.`);
  }
  try {
    const blobs = (await root.list([...from, ...blobs_key(id)])).map(({ name }) => [...blobs_key(id), name]);
    for (const key of [inbox_key(id), running_key(id), ...blobs, log]) {
      if (await exists(key)) await root.move([...from, ...key], [...to, ...key]);
    }
  } finally {
    await lease.release();
  }
}

async function job_items(storage: WorkspaceStorageProvider, key: StorageKey): Promise<MixedItem[]> {
  // A schedule that cannot be read stays where it is, and the scheduler says what is wrong with it.
  const jobs = await read_jobs(storage, key).catch((error) =>
    /^(STORAGE_CORRUPT|FORMAT_TOO_NEW)$/.test(error?.code) ? [] : Promise.reject(error),
  );
  return jobs.flatMap((job) =>
    job.place ? { place: job.place, created_at: Infinity, move: (to) => move_job(storage, key, to, job) } : [],
  );
}

type PlacedJob = StoredJob & { place?: ProjectPlace };
const placed_key = (job: PlacedJob) => `${job.place?.path}\0${job_key(job)}`;

async function read_jobs(storage: WorkspaceStorageProvider, key: StorageKey): Promise<PlacedJob[]> {
  const lines = (await storage.scope(key).read(SCHEDULE))?.records ?? [];
  const jobs = new Map<string, PlacedJob>();
  for (const { type, job } of parse_records<{ type: string; job?: PlacedJob }>(lines, "schedule.jsonl")) {
    if (!job) continue;
    // A project that moved wrote the same job under its new path.
    const folder_of = ({ place }: PlacedJob) => place?.mark?.split("|")[0] || place?.path;
    for (const [each, old] of jobs) {
      if (job_key(old) === job_key(job) && folder_of(old) === folder_of(job)) jobs.delete(each);
    }
    jobs.delete(placed_key(job));
    if (type === "set") jobs.set(placed_key(job), job);
  }
  return [...jobs.values()];
}

/** The job takes a copy of its plugin's values, which it needs to run, and which its project could read already. */
async function move_job(storage: WorkspaceStorageProvider, from: StorageKey, to: StorageKey, job: PlacedJob) {
  const [source, target] = [storage.scope(from), storage.scope(to)];
  const values = ["plugins", job.plugin, ".storage"];
  for (const { name } of await source.list(values)) {
    await target.replace([...values, name], (await source.read([...values, name]))?.records ?? []);
  }
  const others = async (key: StorageKey) =>
    (await read_jobs(storage, key)).filter((each) => placed_key(each) !== placed_key(job));
  await with_lock(source, ["schedule.lock"], async () => {
    await target.replace(SCHEDULE, schedule_lines([...(await others(to)), job]));
    await source.replace(SCHEDULE, schedule_lines(await others(from)));
  });
}

function parse(line = ""): { place?: ProjectPlace; created_at?: number; workspace_id?: string } | undefined {
  return unless_failed(() => JSON.parse(line)) ?? undefined;
}
