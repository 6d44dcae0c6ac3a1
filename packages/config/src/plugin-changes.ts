// Takes a running Agent from one list of plugins to another, one change at a time.
import type { Agent } from "@downcity/host";
import type { Plugin } from "@downcity/plugin-api";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";

/** With no `from` a plugin is added, and with no `to` it is removed. */
export interface PluginChange {
  name: string;
  from: Plugin | undefined;
  to: Plugin | undefined;
}

/** The refusals that another change may lift. */
const OUT_OF_ORDER = ["PLUGIN_MISSING", "TOOL_NAME_COLLISION", "COMMAND_NAME_COLLISION"];

/** Removals come last, so that a guard stays until its successor has come. */
export function changes_between(old: readonly Plugin[], next: readonly Plugin[]): PluginChange[] {
  const [before, after] = [by_name(old), by_name(next)];
  const twin = next.find((plugin, index) => next.findIndex(({ name }) => name === plugin.name) !== index);
  if (twin)
    throw new DowncityError("PLUGIN_NAME_COLLISION", `Two plugins are named "${twin.name}". Remove one, or rename it.`);
  const kept = [...before.keys()].filter((name) => after.has(name));
  if (kept.join() !== [...after.keys()].filter((name) => before.has(name)).join())
    throw new DowncityError("CONFIG_INVALID", "The order of the plugins has changed. Restart to use the new one.");
  return [...new Set([...after.keys(), ...before.keys()])]
    .map((name) => ({ name, from: before.get(name), to: after.get(name) }))
    .filter(({ from, to }) => from !== to);
}

/**
 * Makes the changes in an order that the Agent accepts: one that it refuses for a missing plugin or a collision is tried
 * again after the others. For each that is made, `undo` gets the function that takes it back.
 */
export async function apply_changes(
  agent: Agent,
  changes: readonly PluginChange[],
  order: readonly Plugin[],
  undo: (() => Promise<void>)[],
): Promise<void> {
  const names = order.map(({ name }) => name);
  for (let left = changes; left.length > 0; ) {
    const refused = new Map<PluginChange, unknown>();
    for (const change of left) {
      const before = running_names(agent);
      try {
        await apply(agent, change, names);
        undo.push(() => apply(agent, { name: change.name, from: change.to, to: change.from }, before));
      } catch (error) {
        if (!OUT_OF_ORDER.some((code) => is_downcity_error(error, code))) throw error;
        refused.set(change, error);
      }
    }
    if (refused.size === left.length) throw stuck([...refused.values()]);
    left = [...refused.keys()];
  }
}

async function apply(agent: Agent, { name, from, to }: PluginChange, order: readonly string[]): Promise<void> {
  if (!to) {
    // A plugin whose tear-down fails is gone all the same, and the Agent has logged the failure.
    return agent.plugins.unregister(name).catch((error) => {
      if (running_names(agent).includes(name)) throw error;
    });
  }
  if (from) return agent.plugins.replace(to);
  const before = order.slice(order.indexOf(name) + 1).find((later) => running_names(agent).includes(later));
  return agent.plugins.register(to, { before });
}

function stuck([first, ...others]: unknown[]): unknown {
  if (others.length === 0 || !is_downcity_error(first)) return first;
  const remedy = "A reload changes one plugin at a time. If these changes work only together, restart.";
  return new DowncityError(first.code, `${message_of(first)} ${remedy}`, { cause: first });
}

const by_name = (plugins: readonly Plugin[]) => new Map(plugins.map((plugin) => [plugin.name, plugin]));
const running_names = (agent: Agent) => agent.plugins.list().map(({ name }) => name);
