import {
  is_downcity_error,
  type ProjectPlace,
  type StorageKey,
  type StorageScope,
  type WorkspaceLike,
  type WorkspaceStorageProvider,
} from "@downcity/workspace/protocol";
import { with_lock } from "../lock.ts";
import { FORMAT, parse_records } from "../record-log.ts";
import { Project } from "./project.ts";

const PROJECTS = ["projects.jsonl"];
/** Where a mixed folder's items wait for their own project to be opened. */
export const UNCLAIMED = ["unclaimed"];

/** A session, a job, a chat or a saved Group, in a folder that format 1 let several projects use. */
export interface MixedItem {
  readonly place: ProjectPlace;
  readonly created_at: number;
  /** A chat is listed only in its own Workspace, so it can stay beside those of a project with another id. */
  readonly workspace_id?: string | undefined;
  /** Safe to repeat after a crash. Keys are from the storage's root. */
  move(to: StorageKey): Promise<void>;
}

/** A folder of storage that is named after an id, which any number of projects may use. */
export interface SharedFolder {
  readonly storage: WorkspaceStorageProvider;
  readonly key: StorageKey;
  /** The first is the project's Workspace. Items that belong to the others count as this project's too. */
  readonly workspaces: readonly WorkspaceLike[];
  /** Lists the items under a key. Called once for each project, when it first uses the folder. */
  items(key: StorageKey): Promise<MixedItem[]>;
  /** The `workspace_id` of a new entry, given those of the others. Default: the project's. */
  choose_id?(project: Project, taken: readonly (string | undefined)[]): Promise<string>;
}

/** One project in a folder's `projects.jsonl`. The one that was used last comes last. */
export interface ProjectEntry {
  format: number;
  /** Project 1 has the folder itself, and any other has `projects/<number>/` in it. */
  number: number;
  /** Where it was last seen. */
  place: ProjectPlace;
  /** The Workspace id that the project had when it first used the folder. */
  workspace_id?: string | undefined;
  /** Its items may still lie among other projects'. */
  mixed?: true;
}

/** Finds the project's entry, or makes one, and notes where the project is now. As a rule that takes one read. */
export async function register_project(folder: SharedFolder): Promise<ProjectEntry> {
  const projects = (await Promise.all(folder.workspaces.map(Project.of))) as Projects;
  const [project] = projects;
  const known = await project.find(await read_entries(folder));
  const is_settled = known !== undefined && !known.mixed;
  if (is_settled && JSON.stringify(known.place) === JSON.stringify(project.place)) return known;
  try {
    return await with_lock(folder.storage.scope(folder.key), ["projects.lock"], () => write_entry(folder, projects));
  } catch (error) {
    // Storage that cannot be written can still be read, by a project that has nothing to move.
    if (!cannot_write(error)) throw error;
    if (is_settled) return known;
    if ((await read_entries(folder)).length > 0) throw error;
    for (const item of await folder.items(folder.key)) if (!(await owns(projects, item))) throw error;
    return { format: FORMAT, number: 1, place: project.place };
  }
}

export const cannot_write = (error: unknown) =>
  is_downcity_error(error, "STORAGE_FULL") || is_downcity_error(error, "STORAGE_FAILED");

/** The project's own part of a shared folder. */
export interface ProjectFolder {
  /** The project's `number` in the shared folder. */
  number(): Promise<number>;
  /** The scope of the project's part, or of a folder in it. */
  scope(below?: StorageKey): StorageScope;
}

/** The project is looked up on first use, and again only if that failed. */
export function project_folder(folder: SharedFolder): ProjectFolder {
  let entry: Promise<ProjectEntry> | undefined;
  const find = () =>
    (entry ??= register_project(folder).catch((error) => {
      entry = undefined;
      throw error;
    }));
  const has_folders = folder.storage.scope(folder.key).local_folder !== undefined;
  const scope = (below: StorageKey = []): StorageScope => {
    let found: StorageScope | undefined;
    const open = () => find().then((own) => (found ??= folder.storage.scope([...key_of(folder, own), ...below])));
    return {
      read: async (key, range) => (await open()).read(key, range),
      append: async (key, records) => (await open()).append(key, records),
      replace: async (key, records) => (await open()).replace(key, records),
      lease: async (key) => (await open()).lease(key),
      watch: async (key, listener) => (await open()).watch(key, listener),
      list: async (key) => (await open()).list(key),
      move: async (from, to) => (await open()).move(from, to),
      remove: async (key) => (await open()).remove(key),
      ...(has_folders && { local_folder: async (key) => ((await open()) as Required<StorageScope>).local_folder(key) }),
    };
  };
  return { number: async () => (await find()).number, scope };
}

function key_of({ key }: SharedFolder, { number }: ProjectEntry): StorageKey {
  return number === 1 ? key : [...key, "projects", String(number)];
}

type Projects = [Project, ...Project[]];

async function owns(projects: Projects, { place }: MixedItem): Promise<boolean> {
  return (await Promise.all(projects.map((project) => project.owns(place)))).includes(true);
}

async function read_entries({ storage, key }: SharedFolder): Promise<ProjectEntry[]> {
  const page = await storage.scope(key).read(PROJECTS);
  return parse_records<ProjectEntry>(page?.records ?? [], [...key, ...PROJECTS].join("/"));
}

/** Runs under the folder's lock. */
async function write_entry(folder: SharedFolder, projects: Projects): Promise<ProjectEntry> {
  const [project] = projects;
  const entries = await read_entries(folder);
  let listed: Promise<MixedItem[]> | undefined;
  const items = () => (listed ??= folder.items(folder.key));
  const first = entries.length === 0 && (await first_project(await items(), projects));
  if (first) entries.push({ format: FORMAT, number: 1, place: first, mixed: true });

  const taken = entries.map(({ workspace_id }) => workspace_id);
  const { mixed, ...found } = (await project.find(entries)) ?? {
    number: Math.max(0, ...entries.map(({ number }) => number)) + 1,
    workspace_id: await folder.choose_id?.(project, taken),
    mixed: true,
  };
  const { number, workspace_id = project.workspace.id } = found;
  const entry = { format: FORMAT, number, workspace_id, place: project.place };
  const others = entries.filter((other) => other.number !== number);
  const write = (own: ProjectEntry) =>
    folder.storage.scope(folder.key).replace(
      PROJECTS,
      [...others, own].map((each) => JSON.stringify(each)),
    );

  // Project 1 sets aside what is not its own. Any other fetches what is, from there or from project 1's folder.
  const unclaimed = [...folder.key, ...UNCLAIMED];
  const is_listed_here = (item: MixedItem) =>
    item.workspace_id === undefined || folder.workspaces.some(({ id }) => id === item.workspace_id);
  const moving: MixedItem[] = [];
  if (mixed && number === 1) {
    for (const item of await items()) if (is_listed_here(item) && !(await owns(projects, item))) moving.push(item);
  } else if (mixed) {
    const first_entry = others.find((other) => other.number === 1);
    const left = first_entry?.mixed || first_entry?.workspace_id !== workspace_id ? await items() : [];
    for (const item of [...left.filter(is_listed_here), ...(await folder.items(unclaimed))]) {
      if (await owns(projects, item)) moving.push(item);
    }
  }
  // Who has which folder is stored before anything moves, so that after a crash the next process finishes the same job.
  if (moving.length > 0) await write({ ...entry, mixed: true });
  for (const item of moving) await item.move(number === 1 ? unclaimed : key_of(folder, entry));
  await write(entry);
  return entry;
}

/**
 * Which project keeps a folder of format 1: the one with the oldest item, passing over projects that no longer exist if
 * this one has items there too. Returns its place, or undefined if it is this project.
 */
async function first_project(items: readonly MixedItem[], projects: Projects): Promise<ProjectPlace | undefined> {
  const [{ workspace }] = projects;
  const oldest_first = items.toSorted((a, b) => a.created_at - b.created_at || 0);
  for (const item of oldest_first) {
    if (await owns(projects, item)) return undefined;
    // A project that has left this very path was found elsewhere, so it is not gone.
    if (item.place.path === workspace.path || !(await workspace.has_left?.(item.place))) return item.place;
  }
  return oldest_first[0]?.place;
}
