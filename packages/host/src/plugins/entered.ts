import type { EnterContext, Plugin, WorkspaceContext } from "@downcity/plugin-api";
import type { Redactor } from "../agent/redact.ts";
import { Activity, within } from "../support/async.ts";
import { type ComposedTool, compile_tools, type OfferedTool } from "../tools/compose.ts";
import { traced } from "./acting.ts";
import { checked_actions } from "./check.ts";
import { call_lifecycle, type Stage } from "./lifecycle.ts";
import type { RegisteredPlugin } from "./registered.ts";

/** What a plugin needs of the Workspace that it enters. */
export interface PluginSite {
  readonly timeout_ms: number;
  readonly redactor: Redactor;
  /** Aborts when the Agent leaves. */
  readonly signal: AbortSignal;
  context_for(plugin: EnteredPlugin, signal: AbortSignal): Promise<EnterContext>;
  /** The set of tools has changed. */
  on_change(): void;
}

export interface ActionSet {
  offered: readonly OfferedTool[];
  tools: readonly ComposedTool[];
}

/** A plugin in one Workspace, between `enter_workspace` and `leave_workspace`. */
export class EnteredPlugin implements Stage, ActionSet {
  readonly registered: RegisteredPlugin;
  /** Its calls and `on_event` hooks under way. */
  readonly activity = new Activity();
  /** Set by `set_up`. */
  context!: WorkspaceContext;
  /** The same as plain values, which the contexts of steps and calls are copied from. */
  values!: WorkspaceContext;
  offered: readonly OfferedTool[] = [];
  tools: readonly ComposedTool[] = [];
  readonly #site: PluginSite;
  readonly #life = new AbortController();
  #inside = false;

  constructor(registered: RegisteredPlugin, site: PluginSite) {
    this.registered = registered;
    this.#site = site;
  }

  get name(): string {
    return this.registered.name;
  }

  get definition(): Plugin {
    return this.registered.definition;
  }

  async set_up(): Promise<void> {
    const { timeout_ms, signal } = this.#site;
    const context = await this.#site.context_for(this, this.#life.signal);
    // `env` is a getter, which a spread would turn into a stale value.
    const with_state = (state: unknown) =>
      Object.defineProperties({ state }, Object.getOwnPropertyDescriptors(context)) as WorkspaceContext;
    const run = () => this.definition.enter_workspace?.(context);
    const undo = (state: unknown) => this.definition.leave_workspace?.(with_state(state));
    const state = await call_lifecycle({ plugin: this.name, hook: "enter_workspace", timeout_ms, signal, run, undo });
    this.context = with_state(state);
    this.values = { ...this.context };
    this.#inside = true;
    Object.assign(this, await this.find_actions());
  }

  /** Where there is no file system, `data_path` is a getter that throws, which a copy of `values` lacks. */
  complete<Context extends WorkspaceContext>(context: Context): Context {
    if (context.data_path !== undefined) return context;
    return Object.defineProperty(context, "data_path", { get: () => this.context.data_path });
  }

  async find_actions(): Promise<ActionSet> {
    const { timeout_ms, signal } = this.#site;
    const { actions } = this.definition;
    const run = () => (typeof actions === "function" ? actions(this.context) : actions);
    const found = await call_lifecycle({ plugin: this.name, hook: "actions", timeout_ms, signal, run });
    const offered = checked_actions(this.definition, found);
    const tools = await compile_tools(offered, this.#site.redactor, this);
    return { offered, tools: tools.map((tool) => traced(tool, this.registered.home)) };
  }

  async tear_down(): Promise<void> {
    const { timeout_ms } = this.#site;
    this.#life.abort();
    if (this.activity.busy) await within(timeout_ms, this.activity.idle(), () => undefined);
    if (!this.#inside) return;
    this.#inside = false;
    const run = () => this.definition.leave_workspace?.(this.context);
    await call_lifecycle({ plugin: this.name, hook: "leave_workspace", timeout_ms, run });
  }
}
