import type { ToolInfo } from "@downcity/host";
import type {
  Approval,
  ApprovalAnswer,
  CommandInfo,
  ErrorInfo,
  FilePart,
  Metadata,
  QueryPart,
  Question,
  QuestionAnswer,
  SessionEvent,
  SessionSummary,
  Shown,
  Turn,
} from "@downcity/plugin-api";
import type { Awaitable, ImagePart, WorkspaceLike } from "@downcity/workspace/protocol";

/** One message of a group chat. */
export interface GroupMessage {
  readonly id: string;
  readonly sender_type: "user" | "agent" | "system";
  /** The member's Agent id, `user` or `system`. */
  readonly sender_id: string;
  readonly text: string;
  /** Milliseconds since 1970. */
  readonly at: number;
  /** The images and files of a user's message. */
  readonly attachments?: readonly (ImagePart | FilePart)[];
  /** Of a user's message. The members' tools and hooks get that of the latest request, and no model does. */
  readonly metadata?: Metadata;
  /** Its attachments were not loaded, and their `data` is empty. */
  readonly partial?: true;
  /** The dispatch that led to a member's or the system's message. */
  readonly dispatch_id?: string;
  /** The turn of the member's own session that a reply or a failure ends. */
  readonly turn_id?: string;
  /** Why the system speaks. Only `member_failed` and `dispatch_failed` are failures, and have an `error`. */
  readonly reason?: "member_failed" | "dispatch_failed" | "max_rounds" | "repeated_content" | "stopped";
  /** The member that failed or, on a user's message, the member whose command made it and who answers it. */
  readonly agent_id?: string;
  readonly error?: ErrorInfo;
}

/** `user` when the pending messages hold user input, and `auto` when they are members' replies alone. */
export type DispatchTrigger = "user" | "auto";

/** Why one member was or was not chosen. */
export interface MemberDecision {
  agent_id: string;
  /** The model's answer: whether the member should reply. */
  value: boolean;
  /** The model's confidence in `value`. */
  probability: number;
  /** `probability` if `value` is true, and `1 - probability` if it is false. */
  reply_probability: number;
  /**
   * The chance that the member is chosen. After user input it is `(reply_probability - 0.4) / 0.35`, kept between 0 and 1.
   * After members' replies alone it is 1 or 0, as `value` says.
   */
  selection_probability: number;
  /** The number that was drawn against that chance. Only after user input. */
  random_value?: number;
  selected: boolean;
}

export interface DispatchDecision {
  /** Who answers. With none, the chat becomes idle. */
  member_ids: readonly string[];
  /** The default strategy's reasons. A custom strategy may give them too. */
  member_decisions?: readonly MemberDecision[];
}

/** The outcome of one decision. It is stored once, and never changes. */
export interface Dispatch {
  readonly id: string;
  /**
   * Only `failed` is a failure. `superseded`: input came first, and the next dispatch covers it all. `limited`: members
   * were chosen, but the chat had reached `max_rounds` or they were repeating themselves.
   */
  readonly status: "completed" | "superseded" | "stopped" | "limited" | "failed";
  readonly trigger: DispatchTrigger;
  /** The members that it started. Empty unless `completed`. */
  readonly member_ids: readonly string[];
  /** The messages that it was decided on. */
  readonly pending_message_ids: readonly string[];
  /** The last message that the decision saw, which is where it belongs in the chat. */
  readonly after_message_id: string;
  readonly at: number;
  readonly decision?: DispatchDecision;
  readonly error?: ErrorInfo;
}

export interface MemberInfo {
  readonly id: string;
  readonly name: string;
  readonly description: string | undefined;
}

/** What a strategy's `decide_dispatch` is given. */
export interface DispatchInput {
  readonly group: { readonly id: string; readonly name: string; readonly instruction: string | undefined };
  readonly trigger: DispatchTrigger;
  readonly members: readonly MemberInfo[];
  /** The whole chat, pending messages included. Beyond the newest 32 MB of attachments, messages are `partial`. */
  readonly history: readonly GroupMessage[];
  /** The messages that no round has dealt with yet. */
  readonly pending_messages: readonly GroupMessage[];
  /** Aborts on new input, a stop or a timeout. The result is then ignored. */
  readonly abort_signal: AbortSignal;
}

export interface DispatchStrategy {
  /** A throw, or an id that is no member's, fails the dispatch. */
  decide_dispatch(input: DispatchInput): Awaitable<DispatchDecision>;
}

export interface GroupStatus {
  status: "idle" | "deciding" | "running";
  /** The members of the round under way. */
  member_ids: string[];
}

export interface GroupCheckpoint extends GroupStatus {
  /** The messages that no finished round has dealt with. After a crash they are decided on again. */
  pending_message_ids: string[];
}

export type GroupEventBody =
  | { type: "message"; message: GroupMessage }
  | { type: "dispatch"; dispatch: Dispatch }
  | ({ type: "status" } & GroupStatus)
  /**
   * An event of a member's own session, between rounds too. Where another process runs the round, a turn's last events may
   * follow its `message`, and on local storage text comes a step at a time.
   */
  | { type: "member"; agent_id: string; event: SessionEvent }
  /** The chat could not be written, and its loop has ended. `idle()` or `prompt()` tries again. Never with shared storage. */
  | { type: "error"; error: ErrorInfo };

export type GroupEvent = GroupEventBody & { session_id: string };

export interface GroupApproval extends Approval {
  agent_id: string;
}

export interface GroupQuestion extends Question {
  agent_id: string;
}

/** Its `position` counts the chat's messages. Two members may use one `id`. */
export interface GroupShown extends Shown {
  agent_id: string;
}

export interface GroupCommandInfo extends CommandInfo {
  agent_id: string;
}

export interface GroupToolInfo extends ToolInfo {
  agent_id: string;
}

export interface GroupCommand {
  agent_id: string;
  name: string;
  args?: string;
}

export interface GroupCommandResult {
  /** For the user. */
  text?: string;
  /** The command's prompt, if it gave one, as a message of the user's. The member answers it in the next round. If nothing else is pending, no decision is made and nobody else is chosen. */
  message?: GroupMessage;
}

export interface MemberTurn {
  agent_id: string;
  turn: Turn;
}

export interface GroupPromptOptions {
  query: string | readonly QueryPart[];
  /** As for an Agent's session. The members' tools and hooks get that of the latest request. */
  metadata?: Metadata;
  /** Becomes the message's id, and makes the prompt safe to repeat. With another `query` it is refused. */
  id?: string;
}

/** `self` is the Group's own session, and `project` any other. */
export type GroupSessionKind = "project" | "self";

/** One chat of a Group. */
export interface GroupSession extends AsyncDisposable {
  readonly id: string;
  readonly kind: GroupSessionKind;
  /** The Group's name for its own session, and the start of the first prompt for a project chat. */
  readonly title: string;
  /** Resolves to the message once it is stored. */
  prompt(options: GroupPromptOptions): Promise<GroupMessage>;
  /** Resolves when nothing is pending, or the session is closed. It waits through a round's approvals and questions, and for another writer. */
  idle(): Promise<void>;
  /** With `max_bytes`, only the newest attachments are loaded, and older messages are `partial`. */
  messages(options?: { max_bytes?: number }): Promise<GroupMessage[]>;
  /** A record of each decision. */
  dispatches(): Promise<Dispatch[]>;
  /** What the chat is doing, and which messages are pending. */
  checkpoint(): Promise<GroupCheckpoint>;
  /** Returns the function that unsubscribes. */
  subscribe(listener: (event: GroupEvent) => void): () => void;
  /** The members' turns that this process is running. Each can be iterated from its first event. */
  active_turns(): MemberTurn[];
  /** The members' approvals that wait. One of a member's child has a `child_id`. */
  approvals(): Promise<GroupApproval[]>;
  /** The member's model sees a denial's `reason`. */
  respond(answer: ApprovalAnswer): Promise<void>;
  /** The members' questions that wait. They outlast a restart, a command's included. */
  questions(): Promise<GroupQuestion[]>;
  /** A value that does not fit is refused with `INVALID_ANSWER`, and the question stays. */
  answer(answer: QuestionAnswer): Promise<void>;
  /** What the members' plugins display now. */
  shown(): Promise<GroupShown[]>;
  /** The members' commands in this chat's Workspace. A member that cannot enter it has none. */
  list_commands(): Promise<GroupCommandInfo[]>;
  /** The same for their tools, whose `display` says how to show a call. */
  list_tools(): Promise<GroupToolInfo[]>;
  /** Runs a command in a member's session, at once, and on the host where it is called. It does not resolve while its question waits. */
  command(command: GroupCommand): Promise<GroupCommandResult>;
  /** Cancels the decision, the members, their commands and their children, and drops what was pending. Replies that were finished are kept. */
  stop(): Promise<void>;
  /** Ends the work here and lets another process write. What was pending stays so, approvals and questions included. */
  close(): Promise<void>;
}

export interface GroupSessionSummary extends SessionSummary {
  kind: GroupSessionKind;
  workspace_id: string;
  workspace_path: string;
}

export interface GroupSessionPage {
  items: GroupSessionSummary[];
  next_cursor?: string;
}

export interface OpenGroupSession {
  workspace: WorkspaceLike;
  /** By default, what a crash or `close()` left pending is taken up at once. False leaves it until `idle`, `prompt`, `command` or an answer. */
  resume?: boolean;
}

export interface StoredGroupSession {
  workspace: WorkspaceLike;
  /** Finds only this user's chats. */
  user?: string | undefined;
}

export interface ListGroupSessions {
  /** Left out, the sessions of every Workspace. */
  workspace?: WorkspaceLike | undefined;
  /** Lists this user's chats. Left out, those that belong to nobody are listed. */
  user?: string | undefined;
  kind?: GroupSessionKind | undefined;
  /** Lists the archived chats instead. */
  archived?: boolean | undefined;
  limit?: number | undefined;
  cursor?: string | undefined;
  /** Words that the title must hold. */
  search?: string | undefined;
}

export interface GroupSessions {
  /** Makes a project chat. With `user` it belongs to that user, as an Agent's session would. */
  create(options: {
    workspace: WorkspaceLike;
    id?: string | undefined;
    user?: string | undefined;
  }): Promise<GroupSession>;
  /** The Group's own session, which has the Group's id and name. It is made on first use. A different Workspace gets `WORKSPACE_MISMATCH`. */
  self(options: OpenGroupSession): Promise<GroupSession>;
  /** An existing chat. A Workspace other than its own gets `WORKSPACE_MISMATCH`. With `user` it finds only that user's chats. */
  get(id: string, options: OpenGroupSession & { user?: string | undefined }): Promise<GroupSession>;
  /** Most recently written first. */
  list(options?: ListGroupSessions): Promise<GroupSessionPage>;
  /** Stops a project chat, on whichever host, and takes it out of the list until it is restored. */
  archive(id: string, options: StoredGroupSession): Promise<void>;
  restore(id: string, options: StoredGroupSession): Promise<void>;
  /** Stops a project chat and deletes it, archived or not, with its members' sessions. */
  remove(id: string, options: StoredGroupSession): Promise<void>;
  /** The session's log and its members', as lines of JSON. */
  export(id: string, options: { workspace: WorkspaceLike }): Promise<string[]>;
  /** Stores an exported session under its own id, as one of this Workspace. What is pending waits, as with `resume: false`. */
  import(records: readonly string[], options: { workspace: WorkspaceLike }): Promise<GroupSession>;
}
