import { load_host } from "@downcity/agent/config";
import { onTestFinished } from "vitest";

export async function load(cwd, options = {}) {
  const host = await load_host({ cwd, ...options });
  onTestFinished(() => host.dispose());
  return host;
}

export function call(host, name, input = {}) {
  const { agent, workspace } = host.agent();
  return agent.call_tool({ workspace, name, input });
}

/** The source of a plugin `say`, whose action `it` returns the expression. */
export const plugin = (expression, imports = "") => `${imports}
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";
export default define_plugin({
  name: "say",
  options: z.looseObject({}),
  actions: { it: { description: "Says.", execute: async (input, { options }) => ${expression} } },
});`;

export const config = (plugins = ["./say.ts"], more = {}) => ({
  "downcity.config.json": JSON.stringify({ agents: { main: { plugins } }, ...more }),
});
