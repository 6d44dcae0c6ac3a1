import { join } from "node:path";
import { createAnthropic } from "@ai-sdk/anthropic";
import { Agent } from "@downcity/agent";
import coding from "@downcity/preset-coding";
import { LocalSandbox } from "@downcity/sandbox-local";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";

function staged_sandbox(stand_in) {
  const sandbox = new LocalSandbox();
  const open = sandbox.open.bind(sandbox);
  sandbox.open = async (context) => {
    const instance = await open(context);
    return {
      spawn: (command) => instance.spawn({ ...command, cmd: stand_in(command.cmd) ?? command.cmd }),
      close: () => instance.close(),
    };
  };
  return sandbox;
}

export async function open({ folder, url, model_id, window, stand_in, tool_ended, plugins = [] }) {
  const agent = new Agent({
    id: "bench",
    model: createAnthropic({ baseURL: `${url}/v1`, apiKey: "none" })(model_id),
    plugins: [...coding(), ...plugins],
    context_window: window,
    max_steps: Infinity,
    ...JSON.parse(process.env.AGENT_OPTIONS ?? "{}"),
  });
  const workspace = new Workspace({
    id: "bench",
    path: join(folder, "project"),
    storage: new LocalStorage({ root: join(folder, "storage") }),
    shell: new Shell({ sandbox: staged_sandbox(stand_in) }),
  });
  await agent.enter(workspace);
  const session = await agent.sessions.create({ workspace });
  session.subscribe((event) => {
    if (event.type === "tool_result") tool_ended();
    if (event.type === "approval_request") session.respond({ approval_id: event.approval_id, approved: true });
  });
  return {
    async turn(query) {
      const { error } = await (await session.prompt({ query })).finished;
      if (error) throw error;
    },
    close: () => agent.dispose(),
  };
}
