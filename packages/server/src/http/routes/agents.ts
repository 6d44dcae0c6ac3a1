import { host_of } from "@downcity/host";
import { z } from "zod";
import { agent_info, find_agent, find_agent_and_workspace } from "../agents.ts";
import { type Route, resource, root } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";

export function agent_routes({ settings, groups }: Server): Route[] {
  const { agents, models, editable_groups } = settings;
  const tools = resource("/agents/{agent}/tools", shapes.in_workspace, (input) =>
    find_agent_and_workspace(settings, input),
  );
  const commands = resource("/agents/{agent}/commands", shapes.in_workspace, (input) =>
    find_agent_and_workspace(settings, input),
  );
  return [
    root.get("/host", "get_host", {
      summary: "The Agents, Groups and models that the server offers.",
      result: shapes.host_info,
      run: async () => ({
        agents: agents.map(agent_info),
        groups: (await groups.all()).map((entry) => entry.info),
        models: { text: Object.keys(models?.text ?? {}), decision: Object.keys(models?.decision ?? {}) },
        manages_groups: editable_groups !== undefined,
      }),
    }),
    root.get("/agents", "list_agents", {
      summary: "The Agents.",
      result: shapes.list_of(shapes.agent_info),
      run: () => ({ items: agents.map(agent_info) }),
    }),
    root.get("/agents/{agent}", "get_agent", {
      summary: "An Agent, with its plugins and Workspaces.",
      result: shapes.agent_info,
      run: ({ param }) => agent_info(find_agent(settings, param("agent"))),
    }),
    commands.get("", "list_commands", {
      summary: "The plugins' commands in a Workspace.",
      result: shapes.list_of(shapes.command_info),
      run: async ({ agent, workspace }) => ({ items: await agent.list_commands({ workspace }) }),
    }),
    tools.get("", "list_tools", {
      summary: "The tools in a Workspace, each with its owner.",
      result: shapes.list_of(shapes.tool_info),
      run: async ({ agent, workspace }) => ({ items: await agent.list_tools({ workspace }) }),
    }),
    tools.post("/{tool}", "call_tool", {
      summary: "Runs a tool without a model. Not safe to repeat. A disconnect aborts it, and a question fails it.",
      body: {
        input: z.unknown().optional(),
        approved: z.boolean().optional().describe("Answers the call's approvals, unless the Agent has an on_approval."),
      },
      result: z.object({ output: z.unknown() }),
      async run({ agent, workspace, param, body: { input, approved }, request }) {
        const entered = await host_of(agent).enter(workspace);
        const on_approval = entered.settings.on_approval ?? (approved === undefined ? undefined : () => approved);
        const call = { name: param("tool"), input, signal: request.signal, on_approval };
        return { output: await entered.call_tool({ ...call, caller: { type: "http" } }) };
      },
    }),
  ];
}
