import type { PathPolicy, WorkspaceFiles } from "./files.ts";
import type { CommandUser, WorkspaceShell } from "./shell.ts";
import type { StorageKey, StorageScope, WorkspaceStorageProvider } from "./storage.ts";
import type { Env, Tool, ToolContext } from "./tool.ts";

/** Where a project was when something was stored. `mark` is whatever the Workspace needs to know it again. */
export interface ProjectPlace {
  /** The project's absolute path. */
  path: string;
  mark?: string;
  /** Names the folder itself. Two places with the same one are one project, whatever their paths. */
  folder?: string;
}

/** All that an Agent needs of a Workspace. */
export interface WorkspaceLike {
  /** Names its storage, so keep it the same from one run to the next. */
  readonly id: string;
  /** The project's absolute path. It need not exist on any disk. */
  readonly path: string;
  /** What plugins get as `context.files`. The host checks no paths, so these must keep them inside the root. */
  readonly files: WorkspaceFiles;
  /** Left out, sessions are kept in memory. */
  readonly storage?: WorkspaceStorageProvider;
  /** A snapshot that never changes afterwards. Called before every step, so it must be cheap. */
  get_env(): Env;
  /** Values to mask in results, logs and history. The same array until they change. */
  get_secrets?(): readonly string[];
  /** What the mask of such a value calls it, such as the name of its variable. */
  name_secret?(value: string): string | undefined;
  /** The names of a path from the root, with forward slashes: as it is written, and as its links lead, if that differs. */
  names_of?(path: string): string[];
  /** Makes a path read-only to tools and commands from now on. Needless where the host runs none of the files. */
  protect?(path: string): void;
  /** What is hidden and what is read-only right now. Left out, `path` is no folder on this machine. */
  policy?(): PathPolicy;
  /** Left out, a project is known by its path alone. */
  locate?(): Promise<ProjectPlace>;
  /** Whether `place`, which has another path, is where this same project used to be. */
  moved_from?(place: ProjectPlace): Promise<boolean>;
  /** Whether the project that was at `place` is no longer at that path. Left out, a path always holds one project. */
  has_left?(place: ProjectPlace): Promise<boolean>;
  /** Another instance with the same id and folder, an environment that follows this one's, and its own Shell. */
  sibling(): WorkspaceLike;
  /** Called when an Agent enters. It is called again only after `close`. */
  open(options: OpenOptions): Promise<OpenWorkspace>;
}

export interface OpenOptions {
  /** The private scope of whoever enters. The Shell keeps its `HOME` under `sandbox/` in it. */
  readonly scope: StorageScope;
}

export interface OpenWorkspace {
  readonly tools: Readonly<Record<string, Tool<unknown, WorkspaceToolContext>>>;
  readonly shell?: WorkspaceShell;
  /** A private folder on this machine: the scope's, or a temporary one if the storage has none. */
  local_folder?(key: StorageKey): Promise<string>;
  /** Called once, while the model thinks in the first turn. Starts slow set-up, and never throws. */
  warm_up?(): void;
  /** Ends every process that was started. */
  close(): Promise<void>;
}

/** What a `before_tool` hook has put in place of the Workspace's own. A member that is absent was not replaced. */
export interface Narrowed {
  readonly files?: WorkspaceFiles | undefined;
  readonly shell?: WorkspaceShell | undefined;
  readonly env?: Env;
}

/** The version of each file that a session's model knows. A version is any text that changes when the file does. */
export interface SeenFiles {
  get(path: string): string | undefined;
  set(path: string, version: string): void;
}

/** What a Workspace's own tools are given. */
export interface WorkspaceToolContext extends ToolContext {
  /** The tool must go through these, or refuse the call. */
  readonly narrowed?: Narrowed | undefined;
  /** Only in a call that a session's model made itself. */
  readonly seen?: SeenFiles | undefined;
  readonly user?: CommandUser | undefined;
}
