import type { Env, JsonValue, ToolContext, WorkspaceFiles, WorkspaceShell } from "@downcity/workspace/protocol";
import type { Session, SessionPage } from "./session.ts";

export type Logger = Record<"debug" | "info" | "warn" | "error", (message: string, data?: object) => void>;

/** Given to `start` and `stop`. */
export interface AgentContext<Options = unknown> {
  readonly agent_id: string;
  /** The name that the plugin is registered under, which `as` in a config changes. */
  readonly plugin_name: string;
  readonly options: Options;
  readonly logger: Logger;
  /** Aborts when what the context belongs to ends: the plugin, its stay in a Workspace, or the call. */
  readonly signal: AbortSignal;
}

/** Durable JSON values, private to one plugin in one Workspace. A key is any non-empty text. */
export interface PluginStorage {
  get<Value = JsonValue>(key: string): Promise<Value | undefined>;
  set(key: string, value: unknown): Promise<void>;
  /** Changes a value with no other `update` of that key in between, in any process. */
  update<Value = JsonValue>(key: string, change: (value: Value | undefined) => Value): Promise<Value>;
  delete(key: string): Promise<void>;
  keys(): Promise<string[]>;
}

export interface JobOptions {
  id: string;
  /** One of this plugin's actions, without the plugin's name. */
  action: string;
  input?: unknown;
  /** Runs once: a Date, milliseconds since 1970, or ISO 8601 text. Text with no offset is in `time_zone`. */
  at?: Date | number | string;
  cron?: string;
  /** An IANA name. Defaults to this machine's zone. */
  time_zone?: string;
}

export interface Job {
  id: string;
  action: string;
  input: JsonValue;
  cron?: string;
  time_zone?: string;
  next_at: number;
}

export interface Schedule {
  /** Creates or replaces a job. Setting the same job again keeps its next run, a missed one too. */
  set(job: JobOptions): Promise<Job>;
  /** Whether there was such a job. */
  remove(id: string): Promise<boolean>;
  list(): Promise<Job[]>;
}

/** Given to `enter_workspace`. */
export interface EnterContext<Options = unknown> extends AgentContext<Options> {
  readonly workspace_id: string;
  readonly workspace_path: string;
  readonly files: WorkspaceFiles;
  readonly shell: WorkspaceShell | undefined;
  readonly env: Env;
  readonly schedule: Schedule;
  readonly storage: PluginStorage;
  /** An existing folder on this machine, private to the plugin. Reading it throws where there is no file system. */
  readonly data_path: string;
  /** Makes a project file read-only to tools and commands. Use it for code that the plugin runs outside the sandbox. */
  protect(path: string): void;
  /** Calls the `actions` function again. The new set takes effect at the next checkpoint, unless it collides. */
  refresh_actions(): Promise<void>;
}

/** Given to `leave_workspace` and to an `actions` function. */
export interface WorkspaceContext<Options = unknown, State = unknown> extends EnterContext<Options> {
  /** What `enter_workspace` returned. */
  readonly state: State;
}

/** Given to `instruction`, `before_step` and `on_event`. */
export interface StepContext<Options = unknown, State = unknown> extends WorkspaceContext<Options, State> {
  readonly session_id: string;
  readonly turn_id: string;
}

/** Who made a call. A plugin's call carries, as `via`, the caller of the action or hook that made it. */
export type Caller =
  | { readonly type: "model" | "sdk" | "cli" | "mcp" | "http" }
  | { readonly type: "schedule"; readonly plugin: string; readonly job_id: string }
  | { readonly type: "plugin"; readonly plugin: string; readonly via: Caller };

/** This Agent's sessions in this Workspace. */
export interface PluginSessions {
  create(options?: { id?: string }): Promise<Session>;
  get(id: string): Promise<Session>;
  list(options?: { limit?: number; cursor?: string }): Promise<SessionPage>;
}

/** Given to actions and to tool hooks. */
export interface CallContext<Options = unknown, State = unknown> extends WorkspaceContext<Options, State>, ToolContext {
  readonly call_id: string;
  readonly caller: Caller;
  readonly session_id: string | undefined;
  /** Runs any tool by its final name, through the same validation, hooks and approvals. Throws on failure. */
  call_tool(call: { name: string; input?: unknown }): Promise<unknown>;
  readonly sessions: PluginSessions;
}
