import type { Dispatch, GroupApproval, GroupMessage, GroupSessionKind, GroupStatus } from "@downcity/group";
import type {
  Approval,
  ErrorInfo,
  JsonSchema,
  Message,
  ToolSource,
  TurnResult,
  UserMessage,
} from "@downcity/plugin-api";

export interface WorkspaceInfo {
  id: string;
  /** Shown to people. No request takes a path. */
  path: string;
}

export interface AgentInfo {
  id: string;
  name: string;
  description?: string | undefined;
  /** Absent if the Agent has no model. */
  model?: string | undefined;
  plugins: { name: string; description?: string | undefined }[];
  /** The first is the default. */
  workspaces: WorkspaceInfo[];
}

export interface ToolInfo {
  name: string;
  description: string;
  /** Its owner. */
  source: ToolSource;
  input_schema: JsonSchema;
  read_only: boolean;
}

/** The names that a client may choose among. No other is accepted. */
export interface ModelNames {
  /** For sessions, and for drafting a team. */
  text: string[];
  /** For a Group's dispatch. */
  decision: string[];
}

export interface HostInfo {
  agents: AgentInfo[];
  groups: GroupInfo[];
  models: ModelNames;
  /** Whether clients may create, edit, delete and draft Groups. */
  manages_groups: boolean;
}

export interface GroupDefinition {
  name: string;
  instruction?: string | undefined;
  /** Agent ids. */
  members: string[];
  /** One of the server's decision models. */
  model: string;
  max_rounds?: number | undefined;
}

export type GroupDraft = Pick<GroupDefinition, "name" | "members"> & { instruction: string };

export interface GroupInfo extends Omit<GroupDefinition, "model"> {
  id: string;
  model?: string | undefined;
  /** True for a Group that the host's code or config defines. */
  read_only: boolean;
  /** Where its project chats can be. The first is the default. */
  workspaces: WorkspaceInfo[];
  /**
   * Why it takes no prompts until it is edited: `DECISION_MODEL_REQUIRED` when its model is a text model or is gone, and
   * `AGENT_NOT_FOUND` when a member is.
   */
  problem?: ErrorInfo | undefined;
}

export interface HistoryPage<Item> {
  /** Oldest first. */
  items: Item[];
  /** The index of the first item in the whole history. Pass it as `before` for the page before. */
  start: number;
  total: number;
}

/** How far one of the Groups' sessions has got. A badge is `replies` less the number that was last seen. */
export interface Activity {
  group_id: string;
  session_id: string;
  kind: GroupSessionKind;
  workspace_id: string;
  /** The messages that are not the user's. */
  replies: number;
  last_message?: Pick<GroupMessage, "sender_type" | "sender_id" | "at" | "text"> | undefined;
  status: GroupStatus["status"];
  /** How many wait for an answer. */
  approvals: number;
}

/** What an Agent is doing that its messages do not hold yet. */
export interface Progress {
  /** The reply that is being written. Both are empty again in the same view that has its message. */
  text: string;
  reasoning: string;
  /** The output so far of the calls that have no result, by `call_id`. */
  outputs: Record<string, string>;
  /** Set while a failed model call waits to be tried again. */
  retry?: { attempt: number; delay_ms: number; error: ErrorInfo } | undefined;
}

export interface SessionState extends Progress {
  /** The index of the first of `messages` in the whole history. */
  start: number;
  messages: Message[];
  /** Prompts that are stored, and join `messages` at the next checkpoint. */
  queued: UserMessage[];
  /** `paused`: a restart left a turn unfinished. `respond`, `resume`, `prompt` or `stop` settles it. */
  status: "idle" | "running" | "paused";
  turn_id?: string | undefined;
  approvals: Approval[];
  /** How the last turn ended. Absent during a turn. */
  result?: TurnResult | undefined;
}

export interface MemberProgress extends Progress {
  /** The member's replies, tool calls and results in this round so far. */
  messages: Message[];
}

export interface GroupState extends GroupStatus {
  start: number;
  messages: GroupMessage[];
  /** Each belongs after the message `after_message_id`. */
  dispatches: Dispatch[];
  approvals: GroupApproval[];
  /** The members that are at work, by Agent id. */
  members: Record<string, MemberProgress>;
}

export type View<State> = State & {
  /** `connecting` at first and after a drop. `closed` is final, and comes with an `error`. */
  connection: "connecting" | "open" | "closed";
  error?: ErrorInfo;
};

export type SessionView = View<SessionState>;
export type GroupView = View<GroupState>;
