// First-party plugins come with the command, so adding one only names it.
import { Agent } from "@downcity/agent";
import { plugins_of } from "@downcity/plugin-api";
import { unless_failed } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";

/** Throws for any other `@downcity` name, since those on the public registry are not ours. */
export function is_shipped(source: string): boolean {
  if (!source.startsWith("@downcity/")) return false;
  const is_plugin = /^@downcity\/((plugin-(?!api$)|preset-)[\w-]+|sandbox-vm\/code)$/.test(source);
  if (is_plugin && unless_failed(() => import.meta.resolve(source))) return true;
  const warning = "Do not fetch it from npm, where that name is not ours.";
  throw new DowncityError("PLUGIN_NOT_FOUND", `${source} is no plugin that comes with the command. ${warning}`);
}

/** Throws unless the plugin takes these options. Once written, bad ones would stop every command. */
export async function check_shipped(source: string, options: unknown): Promise<void> {
  // What `{ env: NAME }` stands for is known only when the config loads.
  if (/\{"env":"[^"]*"\}/.test(JSON.stringify(options ?? {}))) return;
  await using agent = new Agent({ id: "trial" });
  for (const plugin of plugins_of([(await import(source)).default(options)])) await agent.plugins.register(plugin);
}
