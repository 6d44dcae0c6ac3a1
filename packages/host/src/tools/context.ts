// The contexts that hooks, commands and tools are given.
import type {
  CallContext,
  Caller,
  Generated,
  GenerateOptions,
  LanguageModel,
  Metadata,
  ModelContext,
  PluginSessions,
  PluginStorage,
  Schedule,
  Session,
  Shown,
  ShowOptions,
  Usage,
  UserContext,
} from "@downcity/plugin-api";
import { mark_of, marked_id, type PluginSchedule } from "@downcity/records";
import { ignore } from "@downcity/support";
import type { Redactor } from "@downcity/support/secrets";
import { invalid_option, refuse_unknown } from "@downcity/workspace/checks";
import {
  type Awaitable,
  type CommandUser,
  DowncityError,
  type Env,
  type ExecRequest,
  type JsonValue,
  type Narrowed,
  type OutputChunk,
  type SeenFiles,
  type Stdio,
} from "@downcity/workspace/protocol";
import { tool_info } from "./compose.ts";
import { type Asker, ask_user } from "./questions.ts";
import { read_shown } from "./shown.ts";
import type { Toolset, ToolsetPlugin } from "./toolset.ts";

/** What a step, or one call from outside, runs on from start to end. */
export interface Snapshot {
  readonly toolset: Toolset;
  readonly env: Env;
  readonly redactor: Redactor;
  /** The context of the Agent's own tools, which belong to no plugin. */
  readonly context: object;
  names_of(path: string): string[];
  call_tool(origin: Origin, name: string, input: unknown): Promise<JsonValue>;
  generate(origin: Origin, options: GenerateOptions): Promise<Generated>;
}

/** Whether the contexts that were made for one serve for the other. */
export function is_alike(a: Snapshot, b: Snapshot): boolean {
  return a.toolset === b.toolset && a.env === b.env;
}

/** What plugins get of a session. */
export interface SessionAccess {
  readonly session: Session;
  readonly parent: SessionAccess | undefined;
  /** Whether anybody could hear of a question now. */
  readonly is_attended: boolean;
  storage(plugin: string): PluginStorage;
  /** The children that these make or get are bound by `narrowed`. */
  sessions(narrowed: () => Narrowed | undefined): PluginSessions;
  model(): Promise<LanguageModel>;
  /** Stores the usage of a model call that is neither a step nor a summary. */
  count(usage: Usage): Promise<void>;
}

/** Who some work is done for, and how it reaches them. A nested call inherits all but the caller, `stdio` and `seen`. */
export interface Origin {
  readonly caller: Caller;
  readonly signal: AbortSignal;
  readonly session?: SessionAccess | undefined;
  readonly metadata: Metadata;
  readonly asker: Asker;
  /** The call that this work is part of, and how many calls that is nested in. */
  readonly call_id?: string | undefined;
  readonly depth?: number;
  /** Set for the hooks of a `generate`, which cannot start another. */
  readonly generating?: boolean;
  readonly stdio?: Stdio | undefined;
  readonly seen?: SeenFiles | undefined;
  /** The tools that the model may call in this step, if those are not all. */
  readonly offered?: readonly string[] | undefined;
  /** What hooks have narrowed for this call and for those that it is nested in. */
  narrowed?: Narrowed | undefined;
  show(shown: Omit<Shown, "position">): Awaitable<void>;
  report?(chunk: OutputChunk): void;
  /** The last thing before a tool runs. `durable` is set for a call that must not run twice unasked. */
  begin?(call_id: string, durable: boolean): Awaitable<void>;
}

/** The contexts of one piece of work. `more` are the members that its kind of hook adds. */
export class Contexts<Context> {
  readonly snapshot: Snapshot;
  readonly origin: Origin;
  readonly #more: object;
  readonly #made = new Map<ToolsetPlugin | undefined, Context>();
  readonly #by_purpose: Record<string, Contexts<ModelContext>> = {};

  constructor(snapshot: Snapshot, origin: Origin, more: Partial<Context> = {}) {
    this.snapshot = snapshot;
    this.origin = origin;
    this.#more = more;
  }

  /** The contexts of a model call. */
  for_purpose(purpose: ModelContext["purpose"]): Contexts<ModelContext> {
    this.#by_purpose[purpose] ??= new Contexts<ModelContext>(this.snapshot, this.origin, { ...this.#more, purpose });
    return this.#by_purpose[purpose];
  }

  for_origin(origin: Origin): Contexts<Context> {
    return new Contexts<Context>(this.snapshot, origin, this.#more);
  }

  of(plugin: ToolsetPlugin | undefined): Context {
    const context = this.#made.get(plugin) ?? (make_context(this.snapshot, this.origin, plugin, this.#more) as Context);
    this.#made.set(plugin, context);
    return context;
  }
}

const MAX_NESTING = 32;

function make_context(snapshot: Snapshot, origin: Origin, plugin: ToolsetPlugin | undefined, more: object): object {
  const { env, redactor } = snapshot;
  const { caller, session, metadata, signal, depth = 0 } = origin;
  const base = plugin?.context ?? (snapshot.context as CallContext);
  const { agent_id, plugin_name, options, logger, workspace_id, workspace_path, files } = base;
  const { schedule, storage, protect, policy, refresh_actions, state } = base;
  // Each call makes one of these for each plugin, and a literal is ten times quicker than a spread.
  const context: Record<Exclude<keyof UserContext, "data_path">, unknown> & { data_path?: string } = {
    agent_id,
    plugin_name,
    options,
    logger,
    workspace_id,
    workspace_path,
    files,
    schedule: schedule && schedule_for(metadata.user, schedule),
    storage,
    protect,
    policy,
    refresh_actions,
    state,
    env,
    signal,
    shell: base.shell && {
      ...base.shell,
      exec: (request: ExecRequest) => {
        const either = request.signal ? AbortSignal.any([signal, request.signal]) : signal;
        const user = command_user(origin, snapshot);
        return base.shell?.exec({ env: origin.narrowed?.env ?? env, user, ...request, signal: either });
      },
    },
    session: session?.session,
    session_id: session?.session.id,
    metadata,
    parent_session_id: session?.parent?.session.id,
    session_storage: session?.storage(plugin?.name ?? "") ?? NO_SESSION,
    sessions: session?.sessions(() => origin.narrowed) ?? sessions_for(metadata.user, base.sessions),
    ask: (question: Parameters<typeof ask_user>[0]) =>
      ask_user(question, (read) => origin.asker.ask({ ...read, plugin: plugin?.name }, signal), redactor),
    show(options: ShowOptions) {
      const shown = Promise.try(() => origin.show(read_shown(options, plugin, redactor)));
      // Plugins often do not await this, and that must not end the process.
      shown.catch((error) => base.logger.warn(`show() failed: ${error.message}`));
      return shown;
    },
    generate: (options: GenerateOptions) => snapshot.generate(origin, options),
    async call_tool(call: { name: string; input?: unknown }) {
      refuse_unknown("call_tool()", call, ["name", "input"]);
      if (depth >= MAX_NESTING) {
        const message = `Tools called each other ${MAX_NESTING} deep. Look for a loop at ${call.name}.`;
        throw new DowncityError("CALL_TOO_DEEP", message);
      }
      const nested: Caller = plugin ? { type: "plugin", plugin: plugin.name, via: caller } : caller;
      const inner = { ...origin, caller: nested, depth: depth + 1, stdio: undefined, seen: undefined };
      return snapshot.call_tool(inner, call.name, call.input);
    },
  };
  // A `data_path` that throws when it is read is not enumerable, and is inherited.
  if (Object.prototype.propertyIsEnumerable.call(base, "data_path")) context.data_path = base.data_path;
  else if (plugin) Object.setPrototypeOf(context, base);
  return Object.assign(context, more);
}

/** A job that is set in work for a user runs for that user. */
function schedule_for(user: string | undefined, schedule: PluginSchedule): Schedule {
  return user === undefined ? schedule : { ...schedule, set: (job) => schedule.set(job, user) };
}

/** Work for a user reaches that user's sessions alone. */
export function sessions_for(user: string | undefined, sessions: PluginSessions): PluginSessions {
  if (user === undefined) return sessions;
  const own = <Options extends { user?: string }>(options: Options | undefined) => {
    if ((options?.user ?? user) === user) return { ...options, user };
    throw invalid_option("user", "the user whom this work is for", options?.user);
  };
  return {
    create: async (options) => sessions.create(own(options)),
    get: async (id) => sessions.get(marked_id(await mark_of(user), id)),
    list: async (options) => sessions.list(own(options)),
  };
}

/** What the user allows for a session holds for its children too. No plugin can have this storage's name. */
export function command_user({ session, asker, metadata }: Origin, { redactor }: Snapshot): CommandUser {
  let root = session;
  while (root?.parent) root = root.parent;
  return {
    session_storage: root?.storage("@shell"),
    async ask({ message, choices }, signal) {
      // The server's network is not for one of its many users to open.
      if (root?.is_attended === false || metadata.user !== undefined)
        throw new DowncityError("ANSWER_REQUIRED", "Nobody who may allow that listens to the session.");
      return asker.ask({ message: redactor.text(message), choices, lapses: true }, signal);
    },
  };
}

/** The contexts of a tool call. */
export function call_contexts(snapshot: Snapshot, origin: Origin, parent_call_id: string | undefined) {
  const { call_id, caller, offered, report = ignore } = origin;
  const list_tools = async () =>
    [...snapshot.toolset.tools.values()]
      .filter(({ name, tool }) => offered?.includes(name) ?? !tool.hidden)
      .map(tool_info);
  return new Contexts<CallContext>(snapshot, origin, { call_id, parent_call_id, caller, report, list_tools });
}

async function needs_session(): Promise<never> {
  const remedy = "Make the call in a session, or have the plugin use `storage` when `context.session` is undefined.";
  throw new DowncityError("SESSION_REQUIRED", `There is no session_storage outside a session. ${remedy}`);
}

const NO_SESSION: PluginStorage = {
  get: needs_session,
  set: needs_session,
  update: needs_session,
  delete: needs_session,
  keys: needs_session,
};
