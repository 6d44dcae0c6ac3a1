import type { Host } from "@downcity/agent/config";
import { type CommandInfo, DowncityError, parse_command } from "@downcity/plugin-api";
import type { Flags } from "../host/open.ts";
import { one_line } from "../terminal/text.ts";

/** A plugin's command, with the `name` by which the user types it here. */
export interface ListedCommand extends CommandInfo {
  agent_id: string;
  /** The name that its plugin gave it. */
  own_name: string;
}

export interface CommandCall {
  command: ListedCommand;
  args: string;
}

/**
 * The commands of the agent, or of the group's members. One whose name is `reserved`, or that several members have,
 * gets its owner before it, as in `notes:new`. No plugin can choose a name with a colon.
 */
export async function list_commands(host: Host, { group }: Flags, reserved: string[] = []): Promise<ListedCommand[]> {
  const all = [];
  for (const { agent, workspace } of group === undefined ? [host.agent()] : host.agents.values()) {
    for (const command of await agent.list_commands({ workspace })) all.push({ ...command, agent_id: agent.id });
  }
  const by_name = Map.groupBy(all, ({ name }) => name);
  return all.map((command) => {
    const { name, plugin, agent_id } = command;
    const is_taken = reserved.includes(name) || by_name.get(name)?.length !== 1;
    const owner = (group === undefined ? plugin : agent_id).replace(/\s/g, "-");
    return { ...command, name: is_taken ? `${owner}:${name}` : name, own_name: name };
  });
}

/** The command that the text runs. Undefined if the text is a prompt. */
export function find_command(typed: string, commands: readonly ListedCommand[]): CommandCall | undefined {
  const names = commands.flatMap(({ name, own_name }) => [{ name }, { name: own_name }]);
  const parsed = parse_command(typed, names);
  if (!parsed) return undefined;
  const command = commands.find(({ name }) => name === parsed.name);
  if (command) return { command, args: parsed.args };
  const choices = commands.filter(({ own_name }) => own_name === parsed.name).map(({ name }) => `/${name}`);
  throw new DowncityError("INVALID_ARGUMENT", `Several members have /${parsed.name}. Type ${choices.join(" or ")}.`);
}

export function usage_of({ name, argument_hint = "" }: { name: string; argument_hint?: string }): string {
  return one_line(`/${name} ${argument_hint}`, 160);
}
