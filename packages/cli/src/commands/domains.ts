import { define_plugin } from "@downcity/plugin-api";
import { type AllowedDomains, DowncityError } from "@downcity/workspace/protocol";
import { type Flags, open_for_command } from "../host/open.ts";
import { note, print, print_json } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";

export default async function domains(_args: string[], flags: Flags & { withdraw?: string }): Promise<void> {
  await using host = await open_for_command(flags);
  const { agent, workspace } = host.agent();
  // The allowed domains are kept for each Agent and Workspace, and only a plugin's context reaches them.
  let allowed: AllowedDomains | undefined;
  const reader = define_plugin({
    name: "domains",
    enter_workspace({ shell }) {
      allowed = shell?.domains;
    },
  });
  await agent.plugins.register(reader);
  await agent.list_tools({ workspace });

  const { withdraw } = flags;
  if (withdraw !== undefined) {
    if (!(await allowed?.list())?.includes(withdraw)) {
      throw new DowncityError("INVALID_ARGUMENT", `${withdraw} is not on the list. \`downcity domains\` shows it.`);
    }
    await allowed?.withdraw(withdraw);
  }
  const list = (await allowed?.list()) ?? [];
  if (flags.json) print_json(list);
  else if (list.length > 0) print(plain(list.join("\n")));
  else note("You have allowed no domain for this project.");
}
