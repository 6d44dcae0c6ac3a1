import * as fs from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Project } from "../project.ts";
import { type Change, type Entry, is_untouched } from "../tree/entry.ts";
import { LOCK } from "../tree/git.ts";
import { DRAFT, for_system, name_of, parent_of, unless_failed } from "../tree/paths.ts";
import { leave, type Plan } from "./plan.ts";

const STEPS_IN_A_SLICE = 100;
const OWNER_MAY_WRITE = 0o300;

/** Carries out a plan. A step that cannot be taken moves to `plan.left`, and the others go on. */
export async function apply(project: Project, plan: Plan): Promise<void> {
  // A folder sorts before what it holds.
  const steps = [...plan.steps.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  const removals = steps.filter(must_remove_first).reverse();
  const work = [...removals.map((step) => [step, remove] as const), ...steps.map((step) => [step, create] as const)];
  for (const [index, [step, act]] of work.entries()) {
    if (index % STEPS_IN_A_SLICE === 0) await setImmediate();
    if (!plan.steps.has(step.path) || (act === create && !step.after)) continue;
    try {
      in_writable_folder(project, parent_of(step.path), (folder) => act(project, folder, step));
    } catch (error) {
      const { code, syscall } = error as NodeJS.ErrnoException;
      // What the folder still holds is the user's, or is reported itself.
      if (code === "ENOTEMPTY" && !step.after) plan.steps.delete(step.path);
      else
        leave(plan, step.path, !syscall || /^E(NOENT|NOTDIR|NOTEMPTY|EXIST)$/.test(code ?? "") ? "conflict" : "failed");
    }
  }
}

function must_remove_first({ before, after }: Change): boolean {
  return before !== undefined && (!after || (before.kind === "folder") !== (after.kind === "folder"));
}

function in_writable_folder({ place }: Project, folder: string, use: (pinned: string) => void): void {
  place.in_folder(folder, (pinned) => {
    const { mode } = fs.statSync(for_system(pinned));
    if ((mode & OWNER_MAY_WRITE) === OWNER_MAY_WRITE) return use(pinned);
    fs.chmodSync(for_system(pinned), mode | OWNER_MAY_WRITE);
    try {
      use(pinned);
    } finally {
      fs.chmodSync(for_system(pinned), mode);
    }
  });
}

/** The user may have saved the file since the plan was made. */
function expect_unchanged(entry: fs.PathLike, expected: Entry | undefined): void {
  const stats = fs.lstatSync(entry, { throwIfNoEntry: false });
  // The times of a file with several names change when another of them is restored.
  const is_same = expected && stats && (is_untouched(expected, stats) || is_relinked(expected, stats));
  if (stats && !is_same) throw new Error("It has just changed.");
}

const is_relinked = ({ ino, size, ctime }: Entry, stats: fs.Stats) =>
  ino === stats.ino && size === stats.size && stats.mtimeMs <= ctime;

function remove({ place }: Project, folder: string, { path, before }: Change): void {
  const entry = for_system(`${folder}/${name_of(path)}`);
  if (before?.kind === "folder") {
    // Snapshots pass over these, which only a killed process leaves.
    const is_leftover = (name: string) => name === DRAFT || LOCK.test(`${path}/${name}`);
    place.in_folder(path, (pinned) => {
      const names = fs.readdirSync(for_system(pinned), "latin1");
      if (names.every(is_leftover)) for (const name of names) fs.unlinkSync(for_system(`${pinned}/${name}`));
    });
    fs.rmdirSync(entry);
  } else {
    expect_unchanged(entry, before);
    fs.unlinkSync(entry);
  }
}

function create({ place, contents }: Project, folder: string, step: Change): void {
  const { kind, mode, content = "" } = step.after as Entry;
  const entry = for_system(`${folder}/${name_of(step.path)}`);
  // A host that runs as root would otherwise take the files from their owner.
  const { uid, gid } = fs.lstatSync(entry, { throwIfNoEntry: false }) ?? fs.statSync(for_system(folder));
  const keep_owner = (path: fs.PathLike) => unless_failed(() => fs.lchownSync(path, uid, gid));
  if (kind === "folder") {
    if (step.before?.kind !== "folder") fs.mkdirSync(entry, mode);
    keep_owner(entry);
    place.in_folder(step.path, (pinned) => fs.chmodSync(for_system(pinned), mode));
    return;
  }
  const draft = for_system(`${folder}/${DRAFT}`);
  fs.rmSync(draft, { force: true });
  try {
    if (kind === "link") fs.symlinkSync(for_system(content), draft);
    else write_file(draft, contents.chunks(content), mode);
    keep_owner(draft);
    expect_unchanged(entry, step.before);
    fs.renameSync(draft, entry);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

function write_file(path: fs.PathLike, chunks: Iterable<Uint8Array>, mode: number): void {
  const fd = fs.openSync(path, "wx", 0o600);
  try {
    for (const chunk of chunks) fs.writeFileSync(fd, chunk);
    fs.fchmodSync(fd, mode);
  } finally {
    fs.closeSync(fd);
  }
}
