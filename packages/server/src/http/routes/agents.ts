import { type Agent, host_of } from "@downcity/host";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import { z } from "zod";
import { agent_info, find_agent, find_agent_and_workspace, model_infos } from "../agents.ts";
import { offered } from "../errors.ts";
import { type Route, resource, root } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import type { Access } from "../users/access.ts";
import { file_route } from "./files.ts";

export function agent_routes(server: Server): Route[] {
  const { settings, groups } = server;
  const { agents, editable_groups } = settings;
  const tools = resource("/agents/{agent}/tools", shapes.in_workspace, (input) =>
    find_agent_and_workspace(settings, input),
  );
  const commands = resource("/agents/{agent}/commands", shapes.in_workspace, (input) =>
    find_agent_and_workspace(settings, input),
  );
  const agent_infos = (access: Access) => Promise.all(agents.map((served) => agent_info(served, access)));
  return [
    root.get("/host", "get_host", {
      summary: "The Agents, Groups and models that the server offers.",
      result: shapes.host_info,
      run: async ({ access }) => ({
        agents: await agent_infos(access),
        groups: await groups.infos(access),
        models: model_infos(settings),
        manages_groups: editable_groups !== undefined,
      }),
    }),
    root.get("/agents", "list_agents", {
      summary: "The Agents.",
      result: shapes.list_of(shapes.agent_info),
      run: async ({ access }) => ({ items: await agent_infos(access) }),
    }),
    root.get("/agents/{agent}", "get_agent", {
      summary: "An Agent, with its plugins and Workspaces.",
      result: shapes.agent_info,
      run: ({ param, access }) => agent_info(find_agent(settings, param("agent")), access),
    }),
    commands.get("", "list_commands", {
      summary: "The plugins' commands in a Workspace.",
      result: shapes.list_of(shapes.command_info),
      run: async ({ agent, workspace }) => ({ items: await agent.list_commands({ workspace }) }),
    }),
    file_route(server),
    tools.get("", "list_tools", {
      summary: "The tools in a Workspace, each with its owner.",
      result: shapes.list_of(shapes.tool_info),
      run: async (found) => ({ items: await tools_for(found) }),
    }),
    tools.post("/{tool}", "call_tool", {
      summary: "Runs a tool without a model. Not safe to repeat. A disconnect aborts it, and a question fails it.",
      body: {
        input: z.unknown().optional(),
        approved: z.boolean().optional().describe("Answers the call's approvals, unless the Agent has an on_approval."),
      },
      result: z.object({ output: z.unknown() }),
      async run({ agent, workspace, param, body: { input, approved }, request, access }) {
        const name = param("tool");
        const names = (await tools_for({ agent, workspace, access })).map((tool) => tool.name);
        if (access.user !== undefined && !names.includes(name))
          throw new DowncityError("TOOL_NOT_FOUND", `The server has no tool "${name}". ${offered(names)}`);
        const entered = await host_of(agent).enter(workspace);
        const on_approval = entered.settings.on_approval ?? (approved === undefined ? undefined : () => approved);
        const call = { name, input, user: access.user, signal: request.signal, on_approval };
        return { output: await access.work(undefined, () => entered.call_tool({ ...call, caller: { type: "http" } })) };
      },
    }),
  ];
}

/** Hidden tools are for plugins, jobs and whoever has the token. */
async function tools_for({ agent, workspace, access }: { agent: Agent; workspace: WorkspaceLike; access: Access }) {
  return (await agent.list_tools({ workspace })).filter(({ hidden }) => !hidden || access.user === undefined);
}
