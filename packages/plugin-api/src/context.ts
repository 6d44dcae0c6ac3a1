import type {
  Awaitable,
  Env,
  JsonValue,
  OutputOf,
  PathPolicy,
  Schema,
  ToolContext,
  WorkspaceFiles,
  WorkspaceShell,
} from "@downcity/workspace/protocol";
import type { Shown } from "./events.ts";
import type { ModelChoice, Usage } from "./messages.ts";
import type { Metadata, Session, SessionOptions, SessionPage, SessionRef } from "./session.ts";
import type { ToolInfo } from "./tool-info.ts";

export type Logger = Record<"debug" | "info" | "warn" | "error", (message: string, data?: object) => void>;

/** Given to `start` and `stop`. */
export interface AgentContext<Options = unknown> {
  readonly agent_id: string;
  /** The name that the plugin is registered under, which `as` in a config changes. */
  readonly plugin_name: string;
  readonly options: Options;
  readonly logger: Logger;
  /** Aborts when the plugin stops, the Agent leaves the Workspace, or the context's turn or call is stopped. */
  readonly signal: AbortSignal;
}

/**
 * Durable JSON values, private to one plugin. A key is any non-empty text. A Map or a Set is refused, because JSON
 * would store it empty.
 */
export interface PluginStorage {
  get<Value = JsonValue>(key: string): Promise<Value | undefined>;
  set(key: string, value: unknown): Promise<void>;
  /**
   * Stores and returns `change(old)`, with no other `update` in between, in any process. `change` may be async, and the
   * plugin's other updates wait for it, so it must not wait for one of them. After a minute it fails with `PLUGIN_TIMEOUT`.
   */
  update<Value = JsonValue>(key: string, change: (value: Value | undefined) => Awaitable<Value>): Promise<Value>;
  delete(key: string): Promise<void>;
  /** Sorted. */
  keys(): Promise<string[]>;
}

export interface JobOptions {
  id: string;
  /** One of this plugin's actions, without the plugin's name. */
  action: string;
  input?: unknown;
  /** Runs once: a Date, milliseconds since 1970, or ISO 8601 text. Text with no offset is in `time_zone`. */
  at?: Date | number | string;
  /** Runs whenever this pattern matches in `time_zone`. Give either this or `at`. */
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
  /** In milliseconds since 1970. */
  next_at: number;
}

/**
 * Jobs that call the plugin's own actions. They survive a restart, and each run happens in one of the processes that
 * have entered the Workspace and run jobs.
 *
 * - A run that was missed happens once. A run that fails is logged and not repeated.
 * - A repeating job whose process died in two runs in a row rests for an hour.
 * - If the clock is set back by over five minutes, a repeating job takes its next time from the new clock. A job for
 *   one time runs as soon as the clock shows that time, even wrongly.
 */
export interface Schedule {
  /**
   * Creates or replaces a job. Setting the same job again keeps its next run, a missed one too. A job with `at` is
   * forgotten once it has run. A job that is set in work for a user runs with that `metadata.user`.
   */
  set(job: JobOptions): Promise<Job>;
  /** Whether there was such a job. */
  remove(id: string): Promise<boolean>;
  list(): Promise<Job[]>;
}

/** This Agent's sessions in this Workspace. */
export interface PluginSessions {
  create(options?: SessionOptions): Promise<Session>;
  get(id: string): Promise<Session>;
  /** Children are listed only under their `parent`, and a user's sessions only for that `user`. */
  list(options?: { limit?: number; cursor?: string; parent?: SessionRef; user?: string }): Promise<SessionPage>;
}

/** Given to `enter_workspace`. */
export interface EnterContext<Options = unknown> extends AgentContext<Options> {
  readonly workspace_id: string;
  readonly workspace_path: string;
  /** The project's files, under the same guards as the file tools. */
  readonly files: WorkspaceFiles;
  /**
   * Runs commands in the sandbox. They ask the user about a new domain, as the model's do. Undefined if the Workspace
   * has no Shell. `spawn` is absent in the VM sandbox and in an isolated plugin.
   */
  readonly shell: WorkspaceShell | undefined;
  /** The Workspace's variables. In a call, they are as they stood when the step began. */
  readonly env: Env;
  readonly schedule: Schedule;
  /** Belongs to this plugin of this Agent in this Workspace. Hosts that share a storage provider share it. */
  readonly storage: PluginStorage;
  /**
   * An existing folder on this machine, private to the plugin. Tools and commands cannot read it, and other hosts do
   * not share it. Reading this member throws where there is no file system.
   */
  readonly data_path: string;
  /** Makes a project file read-only to tools and commands. Use it for code that the plugin runs outside the sandbox. */
  protect(path: string): void;
  /**
   * What tools and commands may not read or change right now, for a plugin that works on the folder without `files`.
   * Undefined if the Workspace is no folder on this machine, and in an isolated plugin.
   */
  readonly policy?: (() => PathPolicy) | undefined;
  /** Calls the `actions` and `commands` functions again. The new sets take effect at the next checkpoint, unless they collide. */
  refresh_actions(): Promise<void>;
  /** A prompt waits until every plugin has entered, so do not await one in `enter_workspace`. Use `background`. */
  readonly sessions: PluginSessions;
  /**
   * Runs any tool by its final name, through the same validation, hooks and approvals, and throws if it fails. During
   * `enter_workspace` it reaches only the plugins before this one, and is refused if a later plugin has tool hooks.
   */
  call_tool<Output = unknown>(call: { name: string; input?: unknown }): Promise<Output>;
}

/** Given to `leave_workspace`, `background`, and an `actions` or `commands` function. */
export interface WorkspaceContext<Options = unknown, State = unknown> extends EnterContext<Options> {
  /** What `enter_workspace` returned. */
  readonly state: State;
}

export interface ShowOptions {
  /** Replaces what this plugin showed under that id. Left out, a message or card is new, and a panel or status replaces the last. */
  id?: string;
  /** Empty text takes it away. At most 64 KB. */
  markdown: string;
  /** `message` by default. */
  place?: Shown["place"];
  /**
   * A card's buttons, up to 8. Each runs one of the plugin's own commands, and the console shows the command's text in
   * the card.
   */
  actions?: Shown["actions"];
}

export interface GenerateOptions<Output extends Schema = Schema> {
  prompt: string;
  /** The system prompt. Nothing of the Agent's instruction or the session's history is sent. */
  instruction?: string;
  /** Asks for a structured answer. An invalid one throws `INVALID_OUTPUT`. */
  output?: Output;
  /** By default the session's. */
  model?: ModelChoice;
}

export interface Generated<Output = unknown> {
  text: string;
  output: Output;
  usage: Usage;
}

/** What a plugin gets wherever it works for a user: in a session, or in a call that was made outside any. */
export interface UserContext<Options = unknown, State = unknown> extends WorkspaceContext<Options, State> {
  /** Undefined in a call that was made outside any session. */
  readonly session: Session | undefined;
  readonly session_id: string | undefined;
  /** What the turn's prompt was given as `metadata`, and the `user` whom the work is for. Empty if there is neither. */
  readonly metadata: Metadata;
  /** Set in a child session. */
  readonly parent_session_id: string | undefined;
  /**
   * Like `storage`, but part of the session: a fork gets it as it stood, and export and removal take it along. A child
   * starts with none. Secrets are masked, and a value is at most 1 MB. Outside a session it throws `SESSION_REQUIRED`.
   */
  readonly session_storage: PluginStorage;
  /**
   * Asks the user, and waits, across restarts too. Throws `QUESTION_DECLINED` if they will not answer, and outside a
   * session `ANSWER_REQUIRED` if nobody can be asked. After a restart, a command, a `repeatable` action, or a hook of a
   * step or call runs again and gets its earlier answers. Any other action does not: the model is told that the call
   * was cut off, with the questions and answers. `around_tool` counts as part of the action. A question from
   * `before_prompt`, `on_event`, a compaction between turns, or a command that has begun a tool call which can change
   * something, is withdrawn.
   */
  ask<const Choice extends string = string>(question: {
    message: string;
    choices?: readonly Choice[];
  }): Promise<Choice>;
  ask<Answer extends Schema>(question: { message: string; schema: Answer }): Promise<OutputOf<Answer>>;
  /** Displays something to the user alone. It is stored with the session, and the model never sees it. */
  show(options: ShowOptions): Promise<void>;
  /** One model call with no tools. It passes `wrap_model`, and counts in the usage of the turn and the session. */
  generate<Output extends Schema>(options: GenerateOptions<Output>): Promise<Generated<OutputOf<Output>>>;
}

/** Given to commands, `before_prompt` and `before_compact`. */
export interface SessionContext<Options = unknown, State = unknown> extends UserContext<Options, State> {
  /** Always set here. */
  readonly session: Session;
  readonly session_id: string;
}

/** Given to `instruction`, `before_step`, `after_step`, `after_turn` and `on_event`. */
export interface StepContext<Options = unknown, State = unknown> extends SessionContext<Options, State> {
  readonly turn_id: string;
}

/** Given to `wrap_model` and `on_model_error`. */
export interface ModelContext<Options = unknown, State = unknown> extends UserContext<Options, State> {
  readonly purpose: "step" | "summary" | "generate";
}

/** Who made a call. A plugin's call carries, as `via`, what was running: an action's caller, a hook or a command. */
export type Caller =
  | { readonly type: "model" | "sdk" | "cli" | "mcp" | "http" | "hook" | "command" }
  | { readonly type: "schedule"; readonly plugin: string; readonly job_id: string }
  | { readonly type: "plugin"; readonly plugin: string; readonly via: Caller };

/** Given to actions and to tool hooks. */
export interface CallContext<Options = unknown, State = unknown> extends UserContext<Options, State>, ToolContext {
  readonly call_id: string;
  /** Set in a call that another call made. */
  readonly parent_call_id: string | undefined;
  readonly caller: Caller;
  /**
   * The tools that the model may call in the step that this call is part of, the deferred ones too. Outside a step, all
   * that are not hidden. `call_tool` reaches more, so a tool that makes calls for the model should keep to these.
   */
  list_tools(): Promise<ToolInfo[]>;
}
