import type { Group, GroupModel } from "@downcity/group";
import type { Agent } from "@downcity/host";
import { check_model, type LanguageModel } from "@downcity/model";
import { check_function, invalid_option, is_object, number_option, refuse_unknown } from "@downcity/workspace/checks";
import {
  type Awaitable,
  DowncityError,
  MAX_TIMER_MS,
  type WorkspaceLike,
  type WorkspaceStorageProvider,
} from "@downcity/workspace/protocol";

export const LIMITS = {
  /**
   * One request's body. A prompt of the Agent's default `max_prompt_bytes` fits. Whatever its size, a body may be nested
   * 100 deep and hold 250,000 values.
   */
  max_body_bytes: 33_000_000,
  /** Streams of events that are open at once. */
  max_streams: 10_000,
  /** How far a session's subscriber may fall behind before it is told to reload. */
  max_backlog_bytes: 8_000_000,
  /**
   * How long the events of a finished turn, or of a session whose subscribers left, are kept for a client to resume. Later,
   * or on another host, a turn is sent from its log, with each reply's text in one piece and no live tool output.
   */
  resume_ms: 60_000,
  /** How many such turns, and how many such sessions, are kept. */
  max_resumable: 1000,
  /** How often a quiet stream is sent a comment. */
  heartbeat_ms: 15_000,
  /** How long a client may read nothing before its stream is ended. Meanwhile at most 64 KB and one event queue for it. */
  stall_ms: 120_000,
  /**
   * Turns, commands, direct tool calls and group chats that one user has running on this host. A session that waits for the
   * user does not count, and a group chat that waits does.
   */
  max_user_turns: 10,
  /** Streams that one user has open on this host. */
  max_user_streams: 100,
  /**
   * Sessions that one user has with one Agent in one Workspace, or with one Group. Children and archived ones count. It
   * limits requests only: plugins can make more.
   */
  max_user_sessions: 10_000,
  /** How long a Workspace that a function made stays entered with no request, stream, turn or command. A turn that waits for the user then waits in storage. */
  idle_ms: 60_000,
  /** How many such idle Workspaces stay entered. */
  max_idle_workspaces: 256,
};

export type Limits = Readonly<typeof LIMITS>;

/**
 * All that a client can choose among, by id. The first is the default. A function needs `authorize`, and is called for
 * each request. It may make new instances each time: while a Workspace is entered, the first with its id is used. If two
 * users get one id with a different folder, storage or environment, the later request fails with `WORKSPACE_ID_CONFLICT`.
 */
export type Workspaces =
  readonly WorkspaceLike[] | ((user: string) => Awaitable<WorkspaceLike | readonly WorkspaceLike[]>);

export interface ServedAgent {
  agent: Agent;
  workspaces: Workspaces;
  /** What clients are told that its model is called. */
  model_name?: string | undefined;
}

export interface ServedGroup {
  group: Group;
  /** Where its project chats can be. If a member is also served by itself, have it enter its own Workspaces first. */
  workspaces: Workspaces;
  /** What clients are told that its decision model is called. */
  model_name?: string | undefined;
}

/** Lets clients create, edit and delete Groups of the served Agents. */
export interface EditableGroups {
  /** Keeps their definitions and their sessions. */
  storage: WorkspaceStorageProvider;
  /** Where their project chats can be. They belong to the first, so that another project's server does not show them. */
  workspaces: readonly WorkspaceLike[];
}

export interface HandlerOptions extends Partial<typeof LIMITS> {
  /** At least 16 characters. Whoever has it, or any of a list, can do all that the Agents can. */
  token?: string | readonly string[];
  /**
   * In place of `token`: says who sent a request, and must not read its body. With no user the answer is a 401. Sessions
   * and chats belong to the user who made them, and do not exist for any other. It cannot go with `editable_groups` or
   * `group_workspace`, which all users would share.
   */
  authorize?(request: Request): Awaitable<{ user: string } | undefined | null | false>;
  agents: readonly ServedAgent[];
  /** Clients can chat with these, and cannot edit them. */
  groups?: readonly ServedGroup[];
  /** Lets clients make Groups of their own. */
  editable_groups?: EditableGroups;
  /**
   * Makes the Workspace of a Group's own session, as a rule in `group.main_folder()`. Called once for each Group. Left
   * out, Groups have only project chats.
   */
  group_workspace?(group_id: string, group: Group): Promise<WorkspaceLike>;
  /**
   * The only models that clients can choose, by name. The text models are added to each Agent's `models`, and replace any of
   * the same name. `aliases` maps former names to these, and `check` throws the `DowncityError` of one that cannot be called.
   */
  models?: {
    text?: Record<string, LanguageModel>;
    decision?: Record<string, GroupModel>;
    /** Names that stored sessions and Groups may hold, each with the name that its model has now. */
    aliases?: Record<string, string>;
    /** Throws what the model's first call would, such as that its key is missing. Clients are told a DowncityError. */
    check?(model: LanguageModel | GroupModel): void;
  };
  /** The names that the server is reached by, besides `localhost`, `127.0.0.1` and `[::1]`. Any other gets `FOREIGN_HOST`. */
  hosts?: readonly string[];
  /** The origins of other pages that may use the server, such as `https://app.example.com`. They get CORS headers, and any other gets `FOREIGN_ORIGIN`. */
  origins?: readonly string[];
  /** Answers paths outside `/v1/`, which need no token. */
  fallback?(request: Request): Response | undefined | Promise<Response | undefined>;
  /** Sees unexpected failures, whose details clients are not sent. Default: `console.error`. */
  on_error?(error: unknown): void;
}

export interface Settings extends Limits, Omit<HandlerOptions, keyof Limits | "hosts" | "origins"> {
  hosts: ReadonlySet<string>;
  origins: ReadonlySet<string>;
  on_error(error: unknown): void;
}

const OTHER_OPTIONS = [
  "token",
  "authorize",
  "agents",
  "groups",
  "editable_groups",
  "group_workspace",
  "models",
  "hosts",
  "origins",
  "fallback",
  "on_error",
];
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

export function read_options(options: HandlerOptions): Settings {
  if (!is_object(options)) throw invalid_option("options", "an object with `token` and `agents`", options);
  refuse_unknown("The HTTP handler", options, [...OTHER_OPTIONS, ...Object.keys(LIMITS)]);
  const { authorize, agents, groups = [], hosts = [], origins = [], on_error = console.error } = options;
  check_access(options);
  for (const [name, list] of Object.entries({ agents, groups, hosts, origins })) {
    if (!Array.isArray(list)) throw invalid_option(name, "an array", list);
  }
  check_ids("agents[].agent", agents, (entry) => entry?.agent);
  check_ids("groups[].group", groups, (entry) => entry?.group);
  for (const { workspaces } of [...agents, ...groups, ...(options.editable_groups ? [options.editable_groups] : [])]) {
    if (authorize && typeof workspaces === "function") continue;
    if (!Array.isArray(workspaces) || workspaces.length === 0) {
      const expected = "an array of one Workspace or more or, with `authorize`, a function of the user";
      throw invalid_option("workspaces", expected, workspaces);
    }
    check_workspaces(workspaces);
  }
  for (const model of Object.values(options.models?.text ?? {})) check_model(model);

  const limits = { ...LIMITS };
  for (const key of Object.keys(LIMITS) as (keyof Limits)[]) {
    limits[key] = Math.min(number_option(key, options[key] ?? LIMITS[key]), MAX_TIMER_MS);
  }
  const names = { hosts: new Set([...LOOPBACK, ...hosts.map(read_host)]), origins: new Set(origins.map(read_origin)) };
  return { ...options, ...limits, ...names, on_error };
}

function check_access(options: HandlerOptions): void {
  const { token, authorize } = options;
  if (authorize === undefined) {
    const tokens = [token].flat();
    if (tokens.length > 0 && tokens.every((each) => typeof each === "string" && /^[!-~]{16,}$/.test(each))) return;
    const message = "The token must be 16 or more ASCII characters, with no spaces. `openssl rand -hex 24` makes one.";
    throw new DowncityError("INVALID_OPTION", `${message} For many users, give \`authorize\` in its place.`);
  }
  check_function("authorize", authorize);
  const shared = (["token", "editable_groups", "group_workspace"] as const).find((name) => options[name] !== undefined);
  if (shared === undefined) return;
  const message = `\`authorize\` cannot go with \`${shared}\`, as all users would share what that gives access to.`;
  throw new DowncityError("INVALID_OPTION", `${message} Use a second handler, with a token, for operators.`);
}

export function check_workspaces(workspaces: readonly WorkspaceLike[]): readonly WorkspaceLike[] {
  check_ids("workspaces[]", workspaces, (workspace) => workspace);
  return workspaces;
}

function check_ids<Entry>(name: string, list: readonly Entry[], item_of: (entry: Entry) => { id: string }): void {
  const ids = new Set<string>();
  for (const item of list.map(item_of)) {
    if (typeof item?.id !== "string") throw invalid_option(name, "an object with an id", item);
    if (ids.has(item.id)) throw invalid_option(name, "of an id that no other has", item.id);
    ids.add(item.id);
  }
}

function read_host(host: string): string {
  const url = URL.parse(`http://${host}`) ?? URL.parse(`http://[${host}]`);
  if (url?.pathname === "/" && !url.hostname.includes("*")) return url.hostname;
  throw invalid_option("hosts[]", "a name such as agents.example.com", host);
}

function read_origin(origin: string): string {
  const url = URL.parse(origin);
  if (url?.pathname === "/" && /^https?:\/\/[^*]+$/.test(url.origin)) return url.origin;
  throw invalid_option("origins[]", "an origin such as https://app.example.com", origin);
}
