import { type ModelFacts, model_facts } from "@downcity/model";
import {
  type Awaitable,
  type Caller,
  changed_value,
  type LanguageModel,
  type Metadata,
  type ModelChoice,
  type PluginSessions,
  type PluginStorage,
  type PromptOptions,
  type SessionEvent,
  type SessionOptions,
  type SessionRef,
  type StepContext,
  type Usage,
  value_json,
} from "@downcity/plugin-api";
import { mark_in, marked_id } from "@downcity/records";
import { abortable, deep_freeze, ignore, Queue } from "@downcity/support";
import { invalid_option, text_option } from "@downcity/workspace/checks";
import { is_downcity_error, type JsonValue, type Narrowed } from "@downcity/workspace/protocol";
import { is_suspended } from "../history/endings.ts";
import { type CommandCall, id_of, type SessionRecord } from "../history/records.ts";
import { logged } from "../hooks/hooks.ts";
import { agent_model } from "../model/call.ts";
import { Contexts, is_alike, type Origin, type Snapshot, sessions_for } from "../tools/context.ts";
import type { Asker } from "../tools/questions.ts";
import type { ToolsetPlugin } from "../tools/toolset.ts";
import type { SessionHost, SessionLink } from "../turn/context.ts";
import { type RequestChannel, session_asker } from "../turn/requests.ts";
import { SessionCommands } from "./commands.ts";
import { type Controller, Family, type OwnSession } from "./family.ts";

interface Chat {
  prompt(options: PromptOptions): Promise<undefined>;
  position(): number;
  has_listeners(): boolean;
}

/** What a link needs of its store. */
export interface LinkStore {
  readonly host: SessionHost;
  /** The models of `session.set` that have no name, or are not yet stored. By session id. */
  readonly models: Map<string, ModelChoice>;
  /** The store of the Agent's own sessions in this Workspace. */
  readonly main: LinkStore;
  /** Set for a Group's member. The chat takes its commands' prompts, and says where a display stands. */
  readonly chat?: Chat | undefined;
  /** Clients of other hosts may be listening. */
  readonly shared: boolean;
  readonly list: PluginSessions["list"];
  create(options?: SessionOptions, narrowed?: Narrowed): Promise<OwnSession>;
  get(id: string, narrowed?: Narrowed): Promise<OwnSession>;
  controller(id: string): Controller;
  session(id: string): OwnSession;
  is_open(id: string): boolean;
}

const HOOK: Caller = Object.freeze({ type: "hook" });
const MAX_VALUE_BYTES = 1_000_000;

/** What a session's turns, commands and plugins reach it through, whichever process writes its log. */
export class Link implements SessionLink {
  readonly family: Family;
  readonly commands: SessionCommands;
  narrowed: Narrowed | undefined;
  readonly #controller: Controller;
  readonly #store: LinkStore;
  readonly #updates = new Queue();
  readonly #storages = new Map<string, PluginStorage>();
  /** The contexts of `on_event`, kept for as long as they fit. */
  #observed: { turn_id: string; snapshot: Snapshot; contexts: Map<ToolsetPlugin, StepContext> } | undefined;

  constructor(controller: Controller, store: LinkStore) {
    this.#controller = controller;
    this.#store = store;
    this.family = new Family(controller, (id) => store.controller(id));
    this.commands = new SessionCommands(controller, store.host);
  }

  get session(): OwnSession {
    return this.#store.session(this.#controller.journal.id);
  }

  get parent(): SessionLink | undefined {
    return this.family.parent?.link;
  }

  get lost_narrowing(): boolean {
    return this.#controller.journal.state.header?.narrowed === true && !this.narrowed;
  }

  get is_attended(): boolean {
    const { host, shared, chat } = this.#store;
    const { listeners, feeds } = this.#controller.journal;
    if (host.settings.on_question || shared) return true;
    return chat?.has_listeners() ?? (listeners.size > 0 || feeds.values().some(({ readers }) => readers > 0));
  }

  get may_stay_silent(): boolean {
    return this.#store.chat !== undefined && !this.parent;
  }

  metadata_for(given: Metadata | undefined): Metadata {
    const user = this.#controller.journal.state.header?.user;
    return deep_freeze({ ...given, ...(user !== undefined && { user }) });
  }

  origin(...[signal, about = {}]: Parameters<SessionLink["origin"]>): Origin {
    const { turn_id = "", asker = this.asker(), caller = HOOK } = about;
    const metadata = this.metadata_for(this.#controller.journal.state.metadata.get(turn_id));
    const show: Origin["show"] = (shown) =>
      this.#controller.send({ type: "show", shown, at: this.#store.chat?.position() }).then(ignore);
    return { caller, signal, session: this, metadata, asker, show, narrowed: this.narrowed };
  }

  /** For work outside the turn. Only a command's requests outlast the process, and only until it has acted. */
  asker(command?: CommandCall, has_acted = () => true): Asker {
    const controller = this.#controller;
    const channel: RequestChannel = {
      journal: controller.journal,
      redactor: this.#store.host.redactor,
      store: (record) => this.#save(record),
      wait: async (request, signal) => {
        signal.throwIfAborted();
        await abortable(controller.send({ type: "ask", request }), signal).catch((error) => {
          if (signal.aborted && !(command && is_suspended(signal)))
            this.#save({ type: "withdrawn", id: id_of(request) }).catch(ignore);
          throw error;
        });
      },
    };
    return session_asker(channel, () => ({ asked_by: "", command }), has_acted);
  }

  choose_model(): ModelChoice {
    const { id, state } = this.#controller.journal;
    return this.#store.models.get(id) ?? state.model ?? this.parent?.choose_model() ?? agent_model(this.#store.host);
  }

  async model(): Promise<LanguageModel> {
    return this.#store.host.models.find(this.choose_model());
  }

  async facts(): Promise<ModelFacts> {
    // What calls the model reports that there is none.
    return model_facts(await this.model().catch(() => undefined), this.#store.host.settings);
  }

  async count(usage: Usage): Promise<void> {
    await this.#save({ type: "usage", usage });
    await this.family.report();
  }

  storage(plugin: string): PluginStorage {
    const storage = this.#storages.get(plugin) ?? this.#make_storage(plugin);
    this.#storages.set(plugin, storage);
    return storage;
  }

  #make_storage(plugin: string): PluginStorage {
    const controller = this.#controller;
    const values = () => controller.refresh().then(() => controller.journal.state.values.get(plugin));
    const get = async <Value>(key: string) => structuredClone((await values())?.get(text_option("key", key))) as Value;
    const set = async (key: string, given: unknown, expected?: string) => {
      const json = given === undefined ? undefined : value_json(text_option("key", key), given, MAX_VALUE_BYTES);
      const value: JsonValue | undefined = json && this.#store.host.redactor.json(JSON.parse(json));
      await controller.send({ type: "store", record: { type: "value", plugin, key, value }, expected });
    };
    const update = async <Value>(
      key: string,
      change: (value: Value | undefined) => Awaitable<Value>,
    ): Promise<Value> => {
      const old = await get<Value | undefined>(key);
      const expected = JSON.stringify([old]);
      const value = await changed_value(key, change(old));
      const again = (error: unknown) =>
        is_downcity_error(error, "VALUE_CHANGED") ? update(key, change) : Promise.reject(error);
      return set(key, value, expected).then(() => value, again);
    };
    return {
      get,
      set: (key, value) => set(key, value),
      update: (key, change) => this.#updates.run(() => update(key, change)),
      delete: (key) => set(text_option("key", key), undefined),
      keys: async () => [...((await values())?.keys() ?? [])].sort(),
    };
  }

  sessions(narrowed: () => Narrowed | undefined): PluginSessions {
    const own = this.#store;
    const { id: own_id, state } = this.#controller.journal;
    const is_near = (id: string) => own.is_open(id) || state.children.has(id);
    // A Group keeps its members' sessions, and so their children, apart from the Agent's others.
    const store_of = (ref?: SessionRef) =>
      ref !== undefined && is_near(marked_id(mark_in(own_id), session_id(ref))) ? own : own.main;
    return sessions_for(state.header?.user, {
      create: async (options?: SessionOptions) => store_of(options?.parent).create(options, narrowed()),
      get: async (id) => store_of(id).get(id, narrowed()),
      list: async (options) => store_of(options?.parent).list(options),
    });
  }

  /** Tells the plugins and the ancestors of an event that this process made. */
  observe(event: SessionEvent): void {
    const { host } = this.#store;
    const { turn_id } = event;
    host.log_event(event);
    this.family.tell_parent(event);
    if (event.type === "show" || !host.has_hook("on_event")) return;
    const snapshot = host.snapshot();
    if (this.#observed?.turn_id !== turn_id || !is_alike(this.#observed.snapshot, snapshot))
      this.#observed = { turn_id, snapshot, contexts: new Map() };
    const { contexts } = this.#observed;
    const context_for = (plugin: ToolsetPlugin) => {
      const origin = this.origin(plugin.context.signal, { turn_id });
      const context = new Contexts<StepContext>(snapshot, origin, { turn_id }).of(plugin);
      contexts.set(plugin, context);
      return context;
    };
    snapshot.toolset.hooks.notify(
      "on_event",
      (on_event, plugin) => on_event(event, contexts.get(plugin) ?? context_for(plugin)),
      (plugin, running) => plugin.activity.track(logged(plugin, "on_event", running)),
    );
  }

  #save(record: SessionRecord): Promise<unknown> {
    return this.#controller.send({ type: "store", record });
  }
}

export function session_id(ref: SessionRef): string {
  const id = typeof ref === "string" ? ref : ref?.id;
  if (typeof id !== "string" || !id) throw invalid_option("session", "a session, or its id", ref);
  return id;
}
