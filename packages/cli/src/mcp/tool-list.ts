import type { Agent } from "@downcity/agent";
import type { WorkspaceLike } from "@downcity/workspace/protocol";
import type { Tool } from "@modelcontextprotocol/server";

/** How often the tools are polled. A plugin can change them at any time, and the host has no event for that. */
const CHECK_EVERY_MS = 3000;

/** The composed tools as MCP lists them. Once a client has had the list, it is told when that changes. */
export class ToolList {
  readonly #agent: Agent;
  readonly #workspace: WorkspaceLike;
  readonly #announce: () => Promise<void>;
  #known: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(agent: Agent, workspace: WorkspaceLike, announce: () => Promise<void>) {
    this.#agent = agent;
    this.#workspace = workspace;
    this.#announce = announce;
  }

  async list(): Promise<Tool[]> {
    this.#timer ??= setInterval(() => this.check(), CHECK_EVERY_MS).unref();
    const tools = await this.#read();
    this.#known = JSON.stringify(tools);
    return tools;
  }

  async has(name: string): Promise<boolean> {
    return (await this.#read()).some((tool) => tool.name === name);
  }

  check(): void {
    if (this.#known === undefined) return;
    // It fails only when the connection or the Agent is ending.
    this.#announce_change().catch(() => undefined);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #announce_change(): Promise<void> {
    const now = JSON.stringify(await this.#read());
    if (now === this.#known) return;
    this.#known = now;
    await this.#announce();
  }

  async #read(): Promise<Tool[]> {
    const tools = await this.#agent.list_tools({ workspace: this.#workspace });
    return tools.map(({ name, description, input_schema, read_only }) => ({
      name,
      description,
      inputSchema: input_schema as Tool["inputSchema"],
      annotations: { readOnlyHint: read_only },
    }));
  }
}
