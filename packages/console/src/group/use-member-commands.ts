import type { GroupView, RemoteGroupSession } from "@downcity/agent/client";
import { useCallback, useMemo } from "react";
import { useCommands } from "../conversation/use-commands.ts";
import { name_of, useServer } from "../state/directory.ts";
import { listed } from "../ui/format.ts";

/** The commands of a Group's members. One that several members have is typed as `/member:name`, as in the terminal. */
export function useMemberCommands(key: string, session: RemoteGroupSession | undefined, view: GroupView | undefined) {
  const { info } = useServer();
  const stored = view?.shown;
  const shown = useMemo(
    () =>
      stored?.map(({ agent_id, id, plugin, ...rest }) => {
        const member = name_of(info, "agent", agent_id);
        const actions = rest.actions?.map((action) => ({ ...action, command: `${agent_id}:${action.command}` }));
        return { ...rest, actions, id: `${agent_id}/${id}`, plugin: plugin ? `${member} · ${plugin}` : member };
      }),
    [stored, info],
  );

  const list = useCallback(async () => {
    const all = (await session?.list_commands()) ?? [];
    return all.flatMap((command) => {
      const { name, agent_id, description } = command;
      const own = { ...command, description: `${name_of(info, "agent", agent_id)}: ${description}` };
      if (!all.some((other) => other.name === name && other !== command)) return own;
      // The bare name is still a command, so that it is refused and not sent as a message.
      return [
        { ...own, name: `${agent_id}:${name}` },
        { ...own, is_unlisted: true },
      ];
    });
  }, [session, info]);

  return useCommands(shown, {
    key,
    view,
    list,
    async send({ name, args }) {
      const all = (await session?.list_commands()) ?? [];
      const found = all.filter((each) => name === each.name || name === `${each.agent_id}:${each.name}`);
      const [command] = found;
      if (!session || !command) throw new Error("No member has this command any more.");
      if (found.length > 1)
        throw new Error(
          `Type one of ${listed(found.map(({ agent_id }) => `/${agent_id}:${name}`))}, since several members have it.`,
        );
      return session.command({ agent_id: command.agent_id, name: command.name, args });
    },
  });
}
