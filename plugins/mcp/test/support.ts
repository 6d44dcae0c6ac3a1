import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test_host } from "@downcity/agent/testing";
import { onTestFinished } from "vitest";
import mcp from "../src/index.ts";

export const script = (name) => join(import.meta.dirname, "servers", name);

export const sample = (config = {}) => ({ command: process.execPath, args: [script("stdio.mjs")], ...config });

export async function host_with(mcpServers, { options, plugins = [], ...rest } = {}) {
  const host = await test_host({ plugins: [mcp({ mcpServers, ...options }), ...plugins], ...rest });
  onTestFinished(() => host.dispose());
  await host.agent.enter(host.workspace);
  return host;
}

export async function tool_names({ agent, workspace }) {
  const tools = await agent.list_tools({ workspace });
  return tools.filter((tool) => tool.source.startsWith("plugin:")).map((tool) => tool.name);
}

/** An orphan that nobody reaps stays a zombie, which is dead enough. */
export function is_alive(pid) {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
