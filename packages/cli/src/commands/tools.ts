import { type Flags, open_for_command } from "../host/open.ts";
import { print, print_json } from "../terminal/output.ts";
import { table } from "../terminal/text.ts";
import { describe_tool } from "../view/tools.ts";

export default async function tools(_args: string[], flags: Flags): Promise<void> {
  await using host = await open_for_command(flags);
  const { agent, workspace } = host.agent();
  const list = await agent.list_tools({ workspace });
  if (flags.json) print_json(list);
  else print(table(list.map((tool) => [tool.name, tool.source, describe_tool(tool, 70)])));
}
