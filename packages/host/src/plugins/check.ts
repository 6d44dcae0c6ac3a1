import {
  actions_fault,
  type Commands,
  commands_fault,
  definition_fault,
  PLUGIN_API_VERSION,
  type Plugin,
} from "@downcity/plugin-api";
import { describe_issues } from "@downcity/support/schema";
import { invalid_option } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { is_plain_ai_tool } from "../tools/ai-tool.ts";
import { type OfferedTool, offer_actions } from "../tools/compose.ts";

/** Everything that can be known to be wrong with a set of plugins before any of their code runs. */
export function check_plugins(plugins: readonly Plugin[]): void {
  const names = new Set<string>();
  for (const plugin of plugins) {
    check_plugin(plugin);
    if (names.has(plugin.name)) {
      const remedy = "Remove one, or rename it: with `as` in a config, or rename_plugin() in code.";
      throw new DowncityError("PLUGIN_NAME_COLLISION", `Two plugins are named "${plugin.name}". ${remedy}`);
    }
    names.add(plugin.name);
  }
}

export function check_requires(plugins: readonly Plugin[]): void {
  for (const { name, requires = [] } of plugins) {
    const missing = requires.find((required) => !plugins.some((other) => other.name === required));
    if (missing === undefined) continue;
    throw new DowncityError(
      "PLUGIN_MISSING",
      `Plugin "${name}" requires plugin "${missing}". The Agent must have both, or neither.`,
    );
  }
}

function check_plugin(plugin: Plugin): void {
  const { name, api_version } = Object(plugin) as Partial<Plugin>;
  const expected = "what define_plugin() returns, or the list that you get by calling a preset, as in coding()";
  if (api_version === undefined) throw invalid_option("plugin", expected, plugin);
  if (api_version !== PLUGIN_API_VERSION) {
    const versions = `version ${api_version} of the plugin API, and this host has version ${PLUGIN_API_VERSION}`;
    const message = `Plugin "${name}" was built for ${versions}. Upgrade the older one.`;
    throw new DowncityError("PLUGIN_API_MISMATCH", message);
  }
  refuse_fault(plugin, definition_fault(plugin));
}

function refuse_fault({ name }: Plugin, fault: string | undefined): void {
  if (fault) throw new DowncityError("INVALID_PLUGIN", `${name ? `Plugin "${name}"` : "A plugin"} ${fault}`);
}

export function checked_actions(plugin: Plugin, actions: object | undefined): OfferedTool[] {
  refuse_fault(plugin, actions_fault(actions, is_plain_ai_tool));
  return offer_actions(plugin.name, actions);
}

/** The actions that are known without running the plugin. */
export function static_actions(plugin: Plugin): OfferedTool[] {
  return typeof plugin.actions === "function" ? [] : checked_actions(plugin, plugin.actions);
}

export function checked_commands(plugin: Plugin, commands: Commands = {}): Commands {
  refuse_fault(plugin, commands_fault(commands));
  return commands;
}

/** The commands that are known without running the plugin. */
export function static_commands(plugin: Plugin): { name: string; commands: Commands } {
  return {
    name: plugin.name,
    commands: typeof plugin.commands === "function" ? {} : checked_commands(plugin, plugin.commands),
  };
}

export async function read_plugin_options({ name, options, given_options }: Plugin): Promise<unknown> {
  const refuse = (fault: string) =>
    new DowncityError("INVALID_PLUGIN_OPTIONS", `The options of plugin "${name}" are not valid: ${fault}`);
  if (!options) {
    if (Object.keys(given_options ?? {}).length > 0) throw refuse("it takes none.");
    return {};
  }
  const result = await options["~standard"].validate(given_options ?? {});
  if (result.issues) throw refuse(describe_issues(result.issues));
  return result.value;
}
