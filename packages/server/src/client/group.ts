import type {
  Dispatch,
  GroupApproval,
  GroupCheckpoint,
  GroupEvent,
  GroupMessage,
  GroupPromptOptions,
  GroupSessionKind,
  GroupSessionPage,
} from "@downcity/group";
import { invalid_option, is_object, text_option } from "@downcity/workspace/checks";
import { type InWorkspace, workspace_id } from "./agent.ts";
import type { Connection } from "./connection.ts";
import { Conversation, create_session, encode_query, type Place, random_id } from "./conversation.ts";
import type { GroupDefinition, GroupInfo, GroupState } from "./types.ts";

interface Opened {
  id: string;
  kind: GroupSessionKind;
  title: string;
}

const EMPTY: GroupState = {
  start: 0,
  messages: [],
  dispatches: [],
  approvals: [],
  members: {},
  status: "idle",
  member_ids: [],
};

/** A session of a Group on a server. */
export class RemoteGroupSession extends Conversation<GroupMessage, GroupEvent, GroupState> {
  readonly kind: GroupSessionKind;
  /** As it was when the session was opened. */
  readonly title: string;
  protected readonly empty = EMPTY;

  constructor(connection: Connection, place: Place, { id, kind, title }: Opened) {
    super(connection, place, id);
    this.kind = kind;
    this.title = title;
  }

  /** Resolves to the message once it is stored. */
  async prompt(options: GroupPromptOptions): Promise<GroupMessage> {
    if (!is_object(options)) throw invalid_option("prompt", "an object such as { query }", options);
    const body = { ...options, id: options.id ?? random_id(), query: encode_query(options.query) };
    return this.order.run(() => this.post("prompt", body));
  }

  /** Resolves when nothing is pending. It waits through approvals. */
  async idle(): Promise<void> {
    await this.order.pending;
    while (!(await this.post<{ idle: boolean }>("idle", { wait_ms: Math.floor(this.connection.silence_ms / 2) })).idle);
  }

  async dispatches(): Promise<Dispatch[]> {
    return (await this.connection.json<{ items: Dispatch[] }>(this.at(["dispatches"]))).items;
  }

  checkpoint(): Promise<GroupCheckpoint> {
    return this.connection.json(this.at(["checkpoint"]));
  }

  async approvals(): Promise<GroupApproval[]> {
    return (await this.connection.json<{ items: GroupApproval[] }>(this.at(["approvals"]))).items;
  }

  async respond(answer: { approval_id: string; approved: boolean }): Promise<void> {
    await this.post("respond", answer);
  }
}

export interface RemoteGroupSessions {
  /** Makes a project chat. */
  create(options?: InWorkspace & { id?: string }): Promise<RemoteGroupSession>;
  /** The Group's own session, in its own Workspace. Its id is the Group's. */
  self(): Promise<RemoteGroupSession>;
  get(id: string, options?: InWorkspace): Promise<RemoteGroupSession>;
  /** The project chats in one Workspace, most recently written first. */
  list(options?: InWorkspace & { limit?: number; cursor?: string }): Promise<GroupSessionPage>;
}

/** A Group on a server. */
export class RemoteGroup {
  readonly id: string;
  readonly #connection: Connection;

  constructor(connection: Connection, id: string) {
    this.id = text_option("id", id);
    this.#connection = connection;
  }

  readonly sessions: RemoteGroupSessions = {
    create: async ({ workspace, ...body } = {}) => {
      const id = await create_session(this.#connection, this.#place({ workspace }), body);
      return this.sessions.get(id, { workspace });
    },
    self: () => this.sessions.get(this.id),
    get: async (id, options) => {
      const place = this.#place(options);
      const call = { path: [...place.path, text_option("id", id)], query: { workspace: place.workspace } };
      return new RemoteGroupSession(this.#connection, place, await this.#connection.json(call));
    },
    list: async ({ workspace, ...range } = {}) => {
      const { path, ...query } = this.#place({ workspace });
      return this.#connection.json({ path, query: { ...range, ...query } });
    },
  };

  info(): Promise<GroupInfo> {
    return this.#connection.json({ path: ["groups", this.id] });
  }

  /** Replaces the whole definition. The sessions stay. */
  update(definition: GroupDefinition): Promise<GroupInfo> {
    return this.#connection.json({ method: "PUT", path: ["groups", this.id], body: definition });
  }

  async remove(): Promise<void> {
    await this.#connection.json({ method: "DELETE", path: ["groups", this.id], done_if: "GROUP_NOT_FOUND" });
  }

  #place(options?: InWorkspace): Place {
    return { path: ["groups", this.id, "sessions"], workspace: workspace_id(options) };
  }
}
