import { type Flags, open_for_command } from "../host/open.ts";
import { list_commands, usage_of } from "../talk/commands.ts";
import { note, print, print_json } from "../terminal/output.ts";
import { one_line, table } from "../terminal/text.ts";

export default async function commands(_args: string[], flags: Flags): Promise<void> {
  await using host = await open_for_command(flags);
  const list = await list_commands(host, flags);
  if (flags.json) print_json(list.map(({ own_name: _, ...command }) => command));
  else if (list.length === 0) note("No plugin has a command.");
  else print(table(list.map((command) => [usage_of(command), command.plugin, one_line(command.description, 70)])));
}
