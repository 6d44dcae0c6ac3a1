import type { EnteredPlugin } from "../plugins/entered.ts";
import { compose_hooks, type HookSet } from "../plugins/hooks.ts";
import { Activity } from "../support/async.ts";
import type { ComposedTool, ToolSpec } from "./compose.ts";

/** One Workspace's tools and hooks at one moment. It never changes: a change to the plugins makes a new one. */
export class Toolset {
  readonly tools: ReadonlyMap<string, ComposedTool>;
  readonly specs: readonly ToolSpec[];
  readonly plugins: readonly EnteredPlugin[];
  readonly hooks: HookSet;
  /** The steps and calls that run on it. None of its plugins leaves before they end. */
  readonly users = new Activity();

  constructor(own_tools: readonly ComposedTool[], plugins: readonly EnteredPlugin[]) {
    const tools = [...own_tools, ...plugins.flatMap((plugin) => plugin.tools)];
    this.tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.specs = tools.map((tool) => tool.spec);
    this.plugins = plugins;
    this.hooks = compose_hooks(plugins);
  }

  /** Whether a call of this tool waits for no hook and no approval. */
  starts_at_once(name: string): boolean {
    const { tool } = this.tools.get(name) ?? {};
    return tool !== undefined && !tool.approval && !this.hooks.before_tool && !this.hooks.tool_input;
  }
}
