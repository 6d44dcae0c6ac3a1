import type { Commands, Plugin, WorkspaceContext } from "@downcity/plugin-api";
import { Activity } from "@downcity/support";
import { Hooks, type TimeLimit } from "../hooks/hooks.ts";
import type { ComposedTool, OfferedTool, ToolSpec } from "./compose.ts";

export interface ActionSet {
  offered: readonly OfferedTool[];
  tools: readonly ComposedTool[];
  commands: Commands;
}

/** A plugin that has entered the Workspace. */
export interface ToolsetPlugin {
  readonly name: string;
  readonly definition: Plugin;
  readonly context: WorkspaceContext;
  readonly actions: ActionSet;
  /** Its calls, its commands and its `on_event` hooks that are under way. */
  readonly activity: Activity;
}

/** One Workspace's tools and hooks at one moment. It never changes: a change to the plugins makes a new one. */
export class Toolset<Member extends ToolsetPlugin = ToolsetPlugin> {
  readonly tools: ReadonlyMap<string, ComposedTool & { plugin?: Member }>;
  /** What the model may call. */
  readonly specs: readonly ToolSpec[];
  readonly plugins: readonly Member[];
  readonly hooks: Hooks<ToolsetPlugin>;
  /** The steps and calls that run on it. None of its plugins leaves before they end. */
  readonly users = new Activity();

  constructor(own_tools: readonly ComposedTool[], plugins: readonly Member[], limit: TimeLimit) {
    const tools = [
      ...own_tools,
      ...plugins.flatMap((plugin) => plugin.actions.tools.map((tool) => ({ ...tool, plugin }))),
    ];
    this.tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.specs = tools.filter(({ tool }) => !tool.hidden).map((tool) => tool.spec);
    this.plugins = plugins;
    this.hooks = new Hooks<ToolsetPlugin>(plugins, limit);
  }

  readonly can_change = (name: string): boolean => this.tools.has(name) && !this.tools.get(name)?.tool.read_only;
}
