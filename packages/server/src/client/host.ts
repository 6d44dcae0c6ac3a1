import { RemoteAgent } from "./agent.ts";
import { random_id } from "./base-session.ts";
import { Connection, type RemoteOptions } from "./connection.ts";
import { Endpoint } from "./endpoint.ts";
import { RemoteGroup } from "./group.ts";
import type { Activity, GroupDefinition, GroupDraft, GroupInfo, HostInfo, HostStatus } from "./types.ts";
import { LiveView } from "./watch.ts";

/** Everything that one server offers. Making one sends nothing. */
export class RemoteHost {
  readonly #options: RemoteOptions;
  readonly #api: Endpoint;

  constructor(options: RemoteOptions) {
    this.#api = new Endpoint(new Connection(options));
    this.#options = { ...options };
  }

  /** Its Agents, Groups and models. */
  info(): Promise<HostInfo> {
    return this.#api.at(["host"]).send();
  }

  /** The first, if no id is given. */
  agent(id?: string): RemoteAgent {
    return new RemoteAgent({ ...this.#options, id });
  }

  group(id: string): RemoteGroup {
    return new RemoteGroup(this.#api, id);
  }

  /** For unread badges: how many replies, approvals and questions each Group's own session and 20 latest project chats have. */
  activity(): Promise<Activity[]> {
    return this.#api.items("activity");
  }

  /**
   * Keeps current which sessions and chats are running, wait for the user, or have ended a turn in the last minute. Its cost
   * does not grow with how many are stored. Another process's turn is reported while it waits, and on shared storage also
   * while it runs.
   */
  watch(): LiveView<HostStatus> {
    return new LiveView<HostStatus>(this.#api.at(["status", "view"]), { conversations: [] });
  }

  /**
   * Saves a Group. Its `model` is one of the server's decision models or, with `text_decision: true`, one of its text
   * models. An id under which this project has an earlier Group's chats is refused with `GROUP_EXISTS`.
   */
  async create_group(definition: GroupDefinition): Promise<GroupInfo> {
    const id = random_id();
    await this.#api.at(["groups"]).send({ method: "POST", body: { ...definition, id }, done_if: "GROUP_EXISTS" });
    return this.group(id).info();
  }

  /** Asks a text model, by default the first, to propose a team from the server's Agents. Nothing is saved. */
  draft_group({ signal, ...body }: { goal: string; model?: string; signal?: AbortSignal }): Promise<GroupDraft> {
    return this.#api.at(["group-drafts"]).send({ method: "POST", body, signal, once: true });
  }
}
