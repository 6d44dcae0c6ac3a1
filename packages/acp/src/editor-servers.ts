// The MCP servers that a client supplies with its sessions.
import type { McpServer } from "@agentclientprotocol/sdk";
import type { Agent } from "@downcity/host";
import { type Plugin, rename_plugin, type UserContext } from "@downcity/plugin-api";
import { finish_all, Queue } from "@downcity/support";
import type { AcpOptions } from "./options.ts";

interface Connected {
  name: string;
  /** The sessions that supplied the servers. */
  sessions: Set<string>;
}

/** Names that some client of an Agent has chosen for a plugin, which the Agent lists only once it has entered. */
const names_in_use = new WeakMap<Agent, Set<string>>();

/** Each distinct list of servers is one plugin of the Agent's, for as long as a session that supplied it is open. */
export class EditorServers {
  readonly #agent: Agent;
  readonly #make: AcpOptions["mcp_plugin"];
  readonly #connected = new Map<string, Connected>();
  readonly #changes = new Queue();
  readonly #names: Set<string>;

  constructor(agent: Agent, make: AcpOptions["mcp_plugin"]) {
    this.#agent = agent;
    this.#make = make;
    this.#names = names_in_use.get(agent) ?? new Set();
    names_in_use.set(agent, this.#names);
  }

  /** Gives the session these servers, in place of any that it had. */
  set(session_id: string, servers: readonly McpServer[]): Promise<void> {
    const table = Object.fromEntries(servers.map((server) => [server.name, as_written(server)]));
    const key = JSON.stringify(table);
    return this.#changes.run(async () => {
      for (const [other, { sessions }] of this.#connected) {
        if (other !== key && sessions.delete(session_id) && sessions.size === 0) await this.#disconnect(other);
      }
      if (servers.length > 0) (this.#connected.get(key) ?? (await this.#connect(key, table))).sessions.add(session_id);
    });
  }

  close(): Promise<void> {
    return this.#changes.run(() => finish_all([...this.#connected.keys()].map((key) => this.#disconnect(key))));
  }

  async #connect(key: string, table: Record<string, object>): Promise<Connected> {
    if (!this.#make) throw new Error("This program connects to none. Give them to the agent's MCP plugin.");
    const taken = new Set([...this.#names, ...this.#agent.plugins.list().map(({ name }) => name)]);
    let name = "editor";
    for (let number = 2; taken.has(name); number++) name = `editor${number}`;
    const connected = { name, sessions: new Set<string>() };
    this.#names.add(name);
    try {
      await this.#agent.plugins.register(only_for(connected, rename_plugin(await this.#make(table), name)));
    } catch (error) {
      this.#names.delete(name);
      throw error;
    }
    this.#connected.set(key, connected);
    return connected;
  }

  async #disconnect(key: string): Promise<void> {
    const { name } = this.#connected.get(key) as Connected;
    this.#connected.delete(key);
    // It fails if the Agent is disposed, which has ended the servers, or with a fault that the Agent has logged.
    await this.#agent.plugins.unregister(name).catch(() => {});
    this.#names.delete(name);
  }
}

/** In the shape of a `.mcp.json`. */
function as_written({ name: _, _meta, ...server }: McpServer): object {
  const { env, headers } = server as Partial<Record<"env" | "headers", { name: string; value: string }[]>>;
  const table = (pairs: NonNullable<typeof env>) => Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  return { ...server, ...(env && { env: table(env) }), ...(headers && { headers: table(headers) }) };
}

/** Keeps a plugin's tools and instruction to the sessions that supplied it, and their children. */
function only_for({ name, sessions }: Connected, plugin: Plugin): Plugin {
  const children = new Set<string>();
  const is_ours = ({ session_id, parent_session_id: parent }: UserContext) => {
    if (session_id === undefined) return false;
    if (parent !== undefined && (sessions.has(parent) || children.has(parent))) children.add(session_id);
    return sessions.has(session_id) || children.has(session_id);
  };
  const tools = new Map<string, Set<string>>();
  const { instruction, actions } = plugin;
  return {
    ...plugin,
    instruction(context) {
      if (!is_ours(context)) return "";
      return typeof instruction === "function" ? instruction.call(plugin, context) : (instruction ?? "");
    },
    async actions(context) {
      const found = typeof actions === "function" ? await actions.call(plugin, context) : (actions ?? {});
      tools.set(context.workspace_id, new Set(Object.keys(found).map((action) => `${name}_${action}`)));
      return found;
    },
    before_step(request, context) {
      if (is_ours(context)) return plugin.before_step?.(request, context);
      return { tools: request.tools.filter((tool) => !tools.get(context.workspace_id)?.has(tool)) };
    },
    before_tool(call, context) {
      if (call.source !== `plugin:${name}` || is_ours(context)) return plugin.before_tool?.(call, context);
      return { decision: "deny", reason: "The editor supplied that server for another session." };
    },
  };
}
