import type { Host } from "@downcity/agent/config";
import type { SessionEvent, ToolDisplay } from "@downcity/plugin-api";

/** The `display` of each agent's tools, as last read. Events are shown as they come, and cannot wait for a listing. */
export class ToolDisplays {
  readonly #by_agent = new Map<string, Map<string, ToolDisplay | undefined>>();

  of(agent_id: string, tool: string): ToolDisplay | undefined {
    return this.#by_agent.get(agent_id)?.get(tool);
  }

  async read(host: Host, agent_id?: string): Promise<void> {
    const { agent, workspace } = host.agent(agent_id);
    const tools = await agent.list_tools({ workspace });
    this.#by_agent.set(agent.id, new Map(tools.map(({ name, display }) => [name, display])));
  }

  /** An agent's tools change only between steps. If they cannot be read, its calls are shown as JSON. */
  observe({ type }: SessionEvent, host: Host, agent_id: string): void {
    if (type === "turn_start" || type === "step_finish") this.read(host, agent_id).catch(() => undefined);
  }
}
