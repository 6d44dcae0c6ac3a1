import type {
  Dispatch,
  GroupCheckpoint,
  GroupCommand,
  GroupCommandInfo,
  GroupCommandResult,
  GroupEvent,
  GroupMessage,
  GroupPromptOptions,
  GroupSessionKind,
  GroupSessionPage,
  GroupToolInfo,
} from "@downcity/group";
import type { ApprovalAnswer, QuestionAnswer } from "@downcity/plugin-api";
import { text_option } from "@downcity/workspace/checks";
import {
  answer_body,
  BaseSession,
  type InWorkspace,
  prompt_body,
  session_methods,
  workspace_query,
} from "./base-session.ts";
import type { Endpoint } from "./endpoint.ts";
import type { GroupDefinition, GroupInfo, GroupState, HistoryPage } from "./types.ts";

const EMPTY: GroupState = {
  start: 0,
  messages: [],
  dispatches: [],
  approvals: [],
  questions: [],
  shown: [],
  members: {},
  status: "idle",
  member_ids: [],
};

/** A session of a Group on a server. */
export class RemoteGroupSession extends BaseSession<GroupMessage, GroupEvent, GroupState> {
  readonly kind: GroupSessionKind;
  /** As it was when the session was opened. */
  readonly title: string;
  protected readonly empty = EMPTY;

  constructor(sessions: Endpoint, info: { id: string; kind: GroupSessionKind; title: string }) {
    super(sessions, info);
    this.kind = info.kind;
    this.title = info.title;
  }

  /** Resolves to the message once it is stored. */
  async prompt(options: GroupPromptOptions): Promise<GroupMessage> {
    const body = prompt_body(options);
    return this.order.run(() => this.post("prompt", body));
  }

  /** Resolves when nothing is pending. It waits through a round's approvals and questions. */
  async idle(): Promise<void> {
    await this.order.pending;
    const wait_ms = Math.floor(this.endpoint.connection.silence_ms / 2);
    while (!(await this.post<{ idle: boolean }>("idle", { wait_ms })).idle);
  }

  dispatches(): Promise<Dispatch[]> {
    return this.endpoint.items("dispatches");
  }

  checkpoint(): Promise<GroupCheckpoint> {
    return this.endpoint.at(["checkpoint"]).send();
  }

  async respond(answer: ApprovalAnswer): Promise<void> {
    await this.post("respond", answer_body(answer));
  }

  async answer(answer: QuestionAnswer): Promise<void> {
    await this.post("answer", answer_body(answer));
  }

  list_commands(): Promise<GroupCommandInfo[]> {
    return this.endpoint.items("commands");
  }

  list_tools(): Promise<GroupToolInfo[]> {
    return this.endpoint.items("tools");
  }

  /** Runs a member's command, and never twice. */
  async command(command: GroupCommand): Promise<GroupCommandResult> {
    const { agent_id, ...rest } = command ?? {};
    return this.run_command(["members", text_option("agent_id", agent_id), "commands"], rest);
  }
}

export interface RemoteGroupSessions {
  /** Makes a project chat. */
  create(options?: InWorkspace & { id?: string }): Promise<RemoteGroupSession>;
  /** The Group's own session, in its own Workspace. Its id is the Group's. */
  self(): Promise<RemoteGroupSession>;
  get(id: string, options?: InWorkspace): Promise<RemoteGroupSession>;
  /** The project chats in one Workspace, most recently written first. */
  list(
    options?: InWorkspace & { archived?: boolean; limit?: number; cursor?: string; search?: string },
  ): Promise<GroupSessionPage>;
  /** The last `limit` (50) messages of a project chat, or those before the index `before`, also of an archived one. */
  read(
    id: string,
    options?: InWorkspace & { limit?: number; before?: number | undefined },
  ): Promise<HistoryPage<GroupMessage> & { title: string }>;
  /** Stops a project chat, and takes it out of the list until it is restored. */
  archive(id: string, options?: InWorkspace): Promise<void>;
  restore(id: string, options?: InWorkspace): Promise<void>;
  remove(id: string, options?: InWorkspace): Promise<void>;
}

/** A Group on a server. */
export class RemoteGroup {
  readonly id: string;
  readonly #endpoint: Endpoint;

  constructor(api: Endpoint, id: string) {
    this.id = text_option("id", id);
    this.#endpoint = api.at(["groups", id]);
  }

  readonly sessions: RemoteGroupSessions = {
    ...session_methods((options) => this.#endpoint.at(["sessions"], workspace_query(options)), RemoteGroupSession),
    self: () => this.sessions.get(this.id),
  };

  /** A saved Group whose member is gone, or whose model is no longer offered, has a `problem` and takes no prompts until it is edited. */
  info(): Promise<GroupInfo> {
    return this.#endpoint.send();
  }

  /** Replaces the whole definition. The sessions stay. With `info()`'s `revision`, it fails if there was an edit since. */
  update(definition: GroupDefinition): Promise<GroupInfo> {
    return this.#endpoint.send({ method: "PUT", body: definition });
  }

  /** Deletes a saved Group and its chats. The files in its `main/` folder stay. */
  async remove(): Promise<void> {
    await this.#endpoint.send({ method: "DELETE", done_if: "GROUP_NOT_FOUND" });
  }
}
