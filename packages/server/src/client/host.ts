import { RemoteAgent } from "./agent.ts";
import { Connection, type RemoteOptions } from "./connection.ts";
import { random_id } from "./conversation.ts";
import { RemoteGroup } from "./group.ts";
import type { Activity, GroupDefinition, GroupDraft, GroupInfo, HostInfo } from "./types.ts";

/** Everything that one server offers. Making one sends nothing. */
export class RemoteHost {
  readonly #options: RemoteOptions;
  readonly #connection: Connection;

  constructor(options: RemoteOptions) {
    this.#connection = new Connection(options);
    this.#options = { ...options };
  }

  /** Its Agents, Groups and models. */
  info(): Promise<HostInfo> {
    return this.#connection.json({ path: ["host"] });
  }

  /** The first, if no id is given. */
  agent(id?: string): RemoteAgent {
    return new RemoteAgent({ ...this.#options, id });
  }

  group(id: string): RemoteGroup {
    return new RemoteGroup(this.#connection, id);
  }

  /** Each Group's own session and its latest project chats. Cheap enough to ask every few seconds. */
  async activity(): Promise<Activity[]> {
    return (await this.#connection.json<{ items: Activity[] }>({ path: ["activity"] })).items;
  }

  async create_group(definition: GroupDefinition): Promise<GroupInfo> {
    const id = random_id();
    await this.#connection.json({
      method: "POST",
      path: ["groups"],
      body: { ...definition, id },
      done_if: "GROUP_EXISTS",
    });
    return this.group(id).info();
  }

  /** Asks a text model, by default the first, to propose a team from the server's Agents. Nothing is saved. */
  draft_group({ signal, ...body }: { goal: string; model?: string; signal?: AbortSignal }): Promise<GroupDraft> {
    return this.#connection.json({ method: "POST", path: ["group-drafts"], body, signal, once: true });
  }
}
