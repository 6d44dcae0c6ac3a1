import { z } from "zod";
import { agent_info, enter, find_agent, pick_workspace } from "../agents.ts";
import { type Route, route } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";

export function agent_routes({ settings, groups }: Server): Route[] {
  const names = z.array(z.string());
  return [
    route({
      method: "get",
      path: "/host",
      name: "get_host",
      summary: "The Agents, Groups and models that the server offers.",
      result: z.object({
        agents: z.array(shapes.agent_info),
        groups: z.array(shapes.group_info),
        models: z.object({ text: names, decision: names }),
        manages_groups: z.boolean(),
      }),
      run: async () => ({
        agents: settings.agents.map(agent_info),
        groups: (await groups.all()).map((entry) => entry.info),
        models: {
          text: Object.keys(settings.models?.text ?? {}),
          decision: Object.keys(settings.models?.decision ?? {}),
        },
        manages_groups: settings.editable_groups !== undefined,
      }),
    }),
    route({
      method: "get",
      path: "/agents",
      name: "list_agents",
      summary: "The Agents.",
      result: shapes.list_of(shapes.agent_info),
      run: () => ({ items: settings.agents.map(agent_info) }),
    }),
    route({
      method: "get",
      path: "/agents/{agent}",
      name: "get_agent",
      summary: "An Agent, with its plugins and Workspaces.",
      result: shapes.agent_info,
      run: ({ param }) => agent_info(find_agent(settings, param("agent"))),
    }),
    route({
      method: "get",
      path: "/agents/{agent}/tools",
      name: "list_tools",
      summary: "The tools in a Workspace, each with its owner.",
      query: shapes.in_workspace,
      result: shapes.list_of(shapes.tool_info),
      async run({ param, query }) {
        const { agent, workspaces } = find_agent(settings, param("agent"));
        return { items: await agent.list_tools({ workspace: pick_workspace(workspaces, query.workspace) }) };
      },
    }),
    route({
      method: "post",
      path: "/agents/{agent}/tools/{tool}",
      name: "call_tool",
      summary: "Runs a tool without a model. Not safe to repeat. A disconnect aborts the call.",
      query: shapes.in_workspace,
      body: {
        input: z.unknown().optional(),
        approved: z.boolean().optional().describe("Answers the call's approvals, unless the Agent has an on_approval."),
      },
      result: z.object({ output: z.unknown() }),
      async run(asked) {
        const inside = await enter(settings, asked);
        const { input, approved } = asked.body;
        const on_approval = inside.settings.on_approval ?? (approved === undefined ? undefined : () => approved);
        const call = { name: asked.param("tool"), input, signal: asked.request.signal, on_approval };
        return { output: await inside.call_tool({ ...call, caller: { type: "http" } }) };
      },
    }),
  ];
}
