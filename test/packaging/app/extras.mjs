// Jobs for the further packages, as in sdk.mjs.
import { resolve } from "node:path";
import { load_host } from "@downcity/agent/config";
import mcp from "@downcity/plugin-mcp";
import memory from "@downcity/plugin-memory";
import otel from "@downcity/plugin-otel";
import task from "@downcity/plugin-task";
import undo from "@downcity/plugin-undo";
import coding from "@downcity/preset-coding";
import docker from "@downcity/sandbox-docker";
import { VmSandbox } from "@downcity/sandbox-vm";
import code from "@downcity/sandbox-vm/code";
import { isolate_plugin } from "@downcity/sandbox-vm/plugin";
import { PostgresStorage } from "@downcity/storage-postgres";
import { empty_workspace, Shell } from "@downcity/workspace";
import { jobs as sdk, turn } from "./sdk.mjs";

export const jobs = {
  vm: () => turn({ shell: new Shell({ sandbox: new VmSandbox() }), calls: [["shell_exec", { cmd: "expr 6 \\* 7" }]] }),
  docker: () =>
    turn({ shell: new Shell({ sandbox: docker({ image: "none" }) }), calls: [["shell_exec", { cmd: "true" }]] }),

  async config() {
    await using host = await load_host({ cwd: "work/config" });
    const { agent, workspace } = host.agent();
    return await agent.call_tool({ workspace, name: "greet_say", input: {} });
  },

  async isolated() {
    return turn({ plugins: [await isolate_plugin({ path: "work/config/greet.mjs" })], calls: [["greet_say", {}]] });
  },

  plugins() {
    const servers = {
      mcpServers: { plain: { command: process.execPath, args: [resolve("plain.cjs")], sandbox: false } },
    };
    const plugins = [coding(), memory, otel, task, undo, code, mcp(servers)];
    return turn({ plugins, calls: [["mcp_plain_about", {}]] });
  },

  async postgres() {
    const storage = new PostgresStorage({ url: process.env.DATABASE_URL });
    return await sdk.plugin(empty_workspace({ id: "empty", storage })).finally(() => storage.close());
  },
};
