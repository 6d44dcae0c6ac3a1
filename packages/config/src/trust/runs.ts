import { hash, randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readdirSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { folders_from, is_within, LocalStorage } from "@downcity/workspace";
import { unless_failed } from "@downcity/workspace/checks";
import { EXPOSURE_CHANNEL, type Exposure } from "@downcity/workspace/protocol";

const HEARTBEAT_MS = 1000;
/** A host that was killed may have lived this long after its last heartbeat. */
const SLACK_MS = 3000;
/** `<start>-<id>` while a host lives or after it was killed, and `<start>-<id>-<end>` once it has closed. */
const NAME = /^(\d+)-\w+(?:-(\d+))?\.json$/;
/** What commands write outside the project: their `HOME`, their temp folder and git's folder. A link can lead there. */
const SANDBOX_FOLDER = /\/(sandbox\/home|downcity-(sandbox|home|vm)-\w{6}|\.git)\//;

interface RunRecord {
  /** The files and packages that were read-only to tools and commands. */
  read_only: string[];
  /** For those whose protection lapsed for a moment, when that moment ended. */
  exposed: Record<string, number>;
}

const runs_of = (folder: string) => join(new LocalStorage().local_root, "trust", "runs", hash("sha256", folder));

/**
 * Records that an agent can write these folders, until the returned function is called. The record outlasts a crash. With
 * a file's change time, which no command can set, it tells a later host whether an agent may have written that file.
 */
export async function record_run(folders: string[], read_only: string[]): Promise<() => void> {
  // Storage makes the folders, as Node's recursive mkdir never returns under /proc. `each_file` passes over a failure.
  const runs = new LocalStorage().scope(["trust", "runs"]);
  await Promise.allSettled(folders.map((folder) => runs.local_folder([hash("sha256", folder)])));
  const record: RunRecord = { read_only, exposed: {} };
  const name = `${Date.now()}-${randomUUID().slice(0, 8)}`;
  const each_file = (use: (stem: string) => void) => {
    // A host whose home folder cannot be written must still start, as in a read-only container.
    for (const folder of new Set(folders)) unless_failed(() => use(join(runs_of(folder), name)));
  };
  const save = () =>
    each_file((stem) => {
      writeFileSync(`${stem}.new`, JSON.stringify(record));
      renameSync(`${stem}.new`, `${stem}.json`);
    });
  const on_exposure = (message: unknown) => {
    const { path, until } = message as Exposure;
    const paths = read_only.filter((it) => is_within(path, it) || is_within(it, path));
    for (const each of paths) record.exposed[each] = until;
    if (paths.length > 0) save();
  };
  const close = () => {
    clearInterval(timer);
    unsubscribe(EXPOSURE_CHANNEL, on_exposure);
    each_file((stem) => renameSync(`${stem}.json`, `${stem}-${Date.now()}.json`));
  };
  const beat = () => each_file((stem) => utimesSync(`${stem}.json`, new Date(), new Date()));
  const timer = setInterval(beat, HEARTBEAT_MS).unref();
  save();
  subscribe(EXPOSURE_CHANNEL, on_exposure);
  return close;
}

/** Whether the file last changed while some host's tools or commands could write it. */
export function agent_may_have_written(path: string): boolean {
  const changed_at = statSync(path, { throwIfNoEntry: false })?.ctimeMs;
  if (changed_at === undefined || SANDBOX_FOLDER.test(path)) return true;
  for (const folder of folders_from(dirname(path))) {
    const runs = runs_of(folder);
    for (const name of statSync(runs, { throwIfNoEntry: false }) ? readdirSync(runs) : []) {
      const [, start, end] = NAME.exec(name) ?? [];
      if (!start || changed_at < Number(start) || changed_at > Number(end ?? Number.POSITIVE_INFINITY)) continue;
      if (could_write(join(runs, name), path, changed_at, end !== undefined)) return true;
    }
  }
  return false;
}

function could_write(file: string, path: string, changed_at: number, has_ended: boolean): boolean {
  try {
    if (!has_ended && changed_at > statSync(file).mtimeMs + SLACK_MS) return false;
    const { read_only, exposed }: RunRecord = JSON.parse(readFileSync(file, "utf8"));
    const guarded = read_only.find((it) => is_within(it, path));
    return guarded === undefined || changed_at <= (exposed[guarded] ?? 0);
  } catch {
    // Its host has just closed, and so was alive.
    return true;
  }
}
