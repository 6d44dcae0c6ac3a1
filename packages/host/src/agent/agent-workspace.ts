import type { HookName, Logger, SessionEvent } from "@downcity/plugin-api";
import {
  type AgentLog,
  agent_items,
  logger_for,
  Project,
  type ProjectFolder,
  project_folder,
  Scheduler,
  start_rescuing,
  type WorkspaceLog,
} from "@downcity/records";
import { abortable, finish_all, ignore, in_background, run_all } from "@downcity/support";
import { Redactor } from "@downcity/support/secrets";
import { MemoryStorage } from "@downcity/workspace/memory";
import {
  DowncityError,
  type JsonValue,
  message_of,
  type OpenWorkspace,
  type StorageScope,
  type ToolDisplay,
  type WorkspaceLike,
  type WorkspaceStorageProvider,
} from "@downcity/workspace/protocol";
import type { ModelNames } from "../model/names.ts";
import { type EnteredPlugin, start_backgrounds } from "../plugins/lifecycle.ts";
import type { PluginRegistry } from "../plugins/registry.ts";
import { WorkspacePlugins } from "../plugins/workspace-plugins.ts";
import { SessionStore } from "../session/store.ts";
import { offer } from "../tools/compose.ts";
import { call_directly, type DirectCall } from "../tools/direct.ts";
import type { SessionHost } from "../turn/context.ts";
import type { EnteredWorkspace } from "./host.ts";
import type { AgentSettings } from "./options.ts";
import { type ContextParts, common_context, plugin_context } from "./plugin-context.ts";
import { WorkspaceSnapshot } from "./snapshot.ts";

/** Warming up waits this long, so that it does not delay the first model request. */
const WARM_UP_AFTER_MS = 100;

export interface AgentParts {
  readonly settings: AgentSettings;
  readonly registry: PluginRegistry;
  readonly models: ModelNames;
  readonly log: AgentLog;
}

/** All that an Agent keeps for one project: sessions, logs, jobs, plugins' data and the sandbox's home. */
export function agent_folder(
  agent_id: string,
  workspace: WorkspaceLike,
  storage: WorkspaceStorageProvider,
): ProjectFolder {
  const key = ["agents", agent_id, "workspaces", workspace.id];
  return project_folder({ storage, key, workspaces: [workspace], items: (from) => agent_items(storage, from) });
}

/** One Agent in one Workspace: the final tool set, the sessions, the plugins' contexts, the log and the jobs. */
export class AgentWorkspace implements EnteredWorkspace, SessionHost {
  readonly workspace: WorkspaceLike;
  readonly settings: AgentSettings;
  readonly models: ModelNames;
  readonly redactor: Redactor;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  readonly sessions: SessionStore;
  /** These are set by `enter`. */
  project!: Project;
  plugins!: WorkspacePlugins;
  context!: object;

  readonly #registry: PluginRegistry;
  readonly #folder: ProjectFolder;
  readonly #scope: StorageScope;
  readonly #log: WorkspaceLog;
  readonly #life = new AbortController();
  readonly #stores = new Set<SessionStore>();
  /** Set until every plugin has entered. */
  #composing: Promise<void> | undefined;
  #opened: OpenWorkspace | undefined;
  #warming: ReturnType<typeof setTimeout> | undefined;
  #scheduler: Scheduler | undefined;
  #jobs_ended: Promise<void> | undefined;
  #stop_rescuing: (() => Promise<void>) | undefined;

  constructor(workspace: WorkspaceLike, { settings, registry, models, log }: AgentParts) {
    const storage: WorkspaceStorageProvider = workspace.storage ?? new MemoryStorage();
    this.workspace = workspace;
    this.settings = settings;
    this.models = models;
    this.signal = this.#life.signal;
    this.#registry = registry;
    this.#folder = agent_folder(settings.id, workspace, storage);
    this.#scope = this.#folder.scope();
    this.redactor = new Redactor(workspace);
    this.#log = log.open(this.#scope, this.redactor);
    this.logger = logger_for(this.#log.write);
    this.sessions = this.open_store(this.#scope, storage.shared === true);
  }

  /** On a failure, `leave` frees what was set up. */
  async enter(): Promise<void> {
    const { workspace, settings, sessions, logger, signal } = this;
    const scope = this.#scope;
    this.project = await Project.of(workspace);
    // Finding the folder may move what format 1 stored, and must be done before anything starts.
    await this.#folder.number();
    const opened = await workspace.open({ scope });
    this.#opened = opened;

    const has_tool = (name: string) => this.plugins.toolset.tools.has(name);
    const scheduler = new Scheduler({
      scope,
      logger,
      has_tool,
      call_tool: (call) => this.call_tool(call),
    });
    this.#scheduler = scheduler;
    const parts: ContextParts = {
      agent_id: settings.id,
      workspace,
      opened,
      scope,
      scheduler,
      log: this.#log.write,
      sessions: {
        create: (options) => sessions.create(options),
        get: (id) => sessions.get(id),
        list: (options) => sessions.list(options),
      },
      refresh_actions: (plugin) => this.#refresh_actions(plugin),
      call_tool: async (plugin, call) => {
        using snapshot = new WorkspaceSnapshot(this, this.plugins.toolset_for(plugin)).hold();
        const caller = { type: "plugin", plugin: plugin.name, via: { type: "hook" } } as const;
        return await this.#call(snapshot, { ...call, caller }, AbortSignal.any([signal, plugin.life.signal]));
      },
    };
    this.context = common_context(parts);
    this.plugins = new WorkspacePlugins(
      {
        timeout_ms: settings.plugin_timeout_ms,
        redactor: this.redactor,
        signal,
        context_for: (plugin) => plugin_context(parts, plugin),
        on_change: () => void this.#review_jobs().catch((error) => logger.error(message_of(error))),
      },
      [...offer("workspace", workspace.id, opened.tools), ...offer("agent", settings.id, settings.tools)],
    );
    this.#composing = this.#registry.enter(this.plugins);
    await this.#composing;
    this.#composing = undefined;

    await this.#review_jobs();
    if (settings.run_jobs === false || !this.sessions.shared) return;
    this.#stop_rescuing = start_rescuing({
      scope,
      logger,
      signal,
      rescue: (id) => this.sessions.controller(id).rescue(),
    });
  }

  get is_busy(): boolean {
    return this.#scheduler?.has_jobs === true || this.#stores.values().some((store) => store.is_busy);
  }

  /** Stops turns and calls at once. `leave` then waits for them. */
  begin_leaving(reason: DowncityError): void {
    this.#jobs_ended ??= this.#scheduler?.stop();
    clearTimeout(this.#warming);
    this.#life.abort(reason);
  }

  leave(): Promise<void> {
    const message = `The Agent has left Workspace "${this.workspace.id}". Open the session or call the tool again.`;
    this.begin_leaving(new DowncityError("WORKSPACE_LEFT", message));
    return run_all([
      () => finish_all([...this.#stores].map((store) => store.close())),
      () => this.#stop_rescuing?.(),
      () => this.#jobs_ended,
      () => this.plugins?.idle(),
      () => this.plugins && this.#registry.leave(this.plugins),
      () => this.#opened?.close(),
      () => this.#log.flush(),
    ]);
  }

  open_store(scope: StorageScope, shared = false): SessionStore {
    const store = new SessionStore(scope, this, shared, () => this.project.place, this.sessions);
    this.#stores.add(store);
    return store;
  }

  close_store(store: SessionStore): Promise<void> {
    this.#stores.delete(store);
    return store.close();
  }

  async checkpoint(signal: AbortSignal): Promise<WorkspaceSnapshot> {
    const changes = this.#composing ?? this.#registry.changes.pending;
    if (changes) await abortable(changes, signal);
    return this.snapshot().hold();
  }

  snapshot(): WorkspaceSnapshot {
    return new WorkspaceSnapshot(this, this.plugins.toolset);
  }

  warm_up(): void {
    const start = () => {
      this.#opened?.warm_up?.();
      // The first call would otherwise wait for the schema library.
      this.plugins.toolset.tools.values().next().value?.validator.load?.().catch(ignore);
    };
    this.#warming ??= in_background(setTimeout(start, WARM_UP_AFTER_MS));
  }

  has_hook(name: HookName): boolean {
    return this.#registry.has_hook(name);
  }

  async call_tool(call: DirectCall): Promise<JsonValue> {
    const signal = call.signal ? AbortSignal.any([this.signal, call.signal]) : this.signal;
    signal.throwIfAborted();
    using snapshot = await this.checkpoint(signal);
    return await this.#call(snapshot, call, signal);
  }

  is_read_only(tool: string): boolean {
    return this.plugins.toolset.tools.get(tool)?.tool.read_only === true;
  }

  display_of(tool: string): ToolDisplay | undefined {
    return this.plugins.toolset.tools.get(tool)?.tool.display;
  }

  log_event(event: SessionEvent): void {
    const { session_id, turn_id } = event;
    if (event.type === "turn_finish") {
      const { stop_reason, usage, error } = event;
      const level = stop_reason === "error" ? "error" : "info";
      this.logger[level]("A turn ended.", { session_id, turn_id, stop_reason, usage, error });
    } else if (event.type === "retry") {
      this.logger.info("A model call is tried again.", event);
    } else if (event.type === "tool_result" && event.error) {
      this.logger.info("A tool call failed.", { ...event, output: String(event.output).slice(0, 1000) });
    }
  }

  #call(snapshot: WorkspaceSnapshot, call: DirectCall, signal: AbortSignal): Promise<JsonValue> {
    const { on_approval = this.settings.on_approval, on_question = this.settings.on_question } = call;
    return call_directly(snapshot, { ...call, on_approval, on_question }, signal);
  }

  /** Only plugins have jobs, so the schedule is not watched until there is one. */
  async #review_jobs(): Promise<void> {
    if (this.settings.run_jobs === false || this.signal.aborted || this.plugins.toolset.plugins.length === 0) return;
    start_backgrounds(this.plugins.toolset.plugins, {
      timeout_ms: this.settings.plugin_timeout_ms,
      signal: this.signal,
    });
    await this.#scheduler?.start();
  }

  async #refresh_actions(plugin: EnteredPlugin): Promise<void> {
    const refreshed = this.#registry.change(() => this.plugins.refresh(plugin));
    if (this.plugins.toolset.plugins.includes(plugin)) return refreshed;
    // The change waits for the plugin to have entered, so a plugin that is entering must not wait for the change.
    refreshed.catch((error) => this.#log.write("error", message_of(error), undefined, plugin.name));
  }
}
