import type { Dispatch, GroupApproval, GroupMessage, GroupQuestion, GroupShown, GroupStatus } from "@downcity/group";
import type {
  Approval,
  ErrorInfo,
  Message,
  Question,
  Shown,
  TurnResult,
  Usage,
  UserMessage,
} from "@downcity/plugin-api";
import type { z } from "zod";
import type * as shapes from "../http/shapes.ts";

export type { ToolInfo } from "@downcity/host";

export type AgentInfo = z.output<typeof shapes.agent_info>;
export type WorkspaceInfo = AgentInfo["workspaces"][number];
export type HostInfo = z.output<typeof shapes.host_info>;
/** The names that a client may choose among. No other is accepted. `problems` says which cannot be called, as for a missing key. */
export type ModelNames = HostInfo["models"];
export type GroupDefinition = z.output<z.ZodObject<typeof shapes.group_definition>>;
export type GroupDraft = Pick<GroupDefinition, "name" | "members"> & { instruction: string };
export type GroupInfo = z.output<typeof shapes.group_info>;
/** How far one of the Groups' sessions has got. A badge is `replies` less the number that was last seen. */
export type Activity = z.output<typeof shapes.activity>;

/** A session or a group chat in which something is happening. */
export interface ConversationStatus {
  kind: "agent" | "group";
  /** The id of the Agent or the Group. */
  owner_id: string;
  workspace_id: string;
  session_id: string;
  title: string;
  /** `waiting`: for the user. `idle`: its turn has ended in the last minute. */
  status: "running" | "waiting" | "idle";
  /** How many wait for an answer, those of its children and members included. */
  approvals: number;
  questions: number;
  /** The time of its last message. */
  updated_at: number;
}

export interface HostStatus {
  conversations: ConversationStatus[];
}

export interface HistoryPage<Item> {
  /** Oldest first. */
  items: Item[];
  /** The index of the first item in the whole history. Pass it as `before` for the page before. */
  start: number;
  total: number;
}

/** What an Agent is doing that its messages do not hold yet. */
export interface Progress {
  /** The reply that is being written. Both are empty again in the same view that has its message. */
  text: string;
  reasoning: string;
  /** The output so far of the calls that have no result, by `call_id`. */
  outputs: Record<string, string>;
  /** The `call_id` of those of them that have started. The others wait their turn, or for an approval. */
  running: string[];
  /** Set while a failed model call waits to be tried again. */
  retry?: { attempt: number; delay_ms: number; error: ErrorInfo } | undefined;
  /** Set once the model has written nothing for a while: at least this long. */
  silent_ms?: number | undefined;
}

export type Ending = Pick<TurnResult, "stop_reason" | "error">;

/** A page of a session that need not be open. */
export type StoredPage = HistoryPage<Message> & Pick<SessionState, "title" | "endings">;

/** What `session.watch()` keeps current. */
export interface SessionState extends Progress {
  /** The index of the first of `messages` in the whole history. */
  start: number;
  /** The end of the history. */
  messages: Message[];
  /** Prompts that are stored, and join `messages` at the next checkpoint. */
  queued: UserMessage[];
  /** `paused`: a restart left a turn unfinished. `respond`, `resume`, `prompt` or `stop` settles it. */
  status: "idle" | "running" | "paused";
  turn_id?: string | undefined;
  /** What waits for an answer, in the session or its children. The same goes for `questions`. */
  approvals: Approval[];
  questions: Question[];
  /** What plugins display. */
  shown: Shown[];
  title: string;
  /** The name of the model that was chosen for the session or for an ancestor, if one was. */
  model?: string | undefined;
  parent?: string | undefined;
  /** Of every model call so far. */
  usage?: Usage | undefined;
  /** How each turn that did not succeed ended, by its id. */
  endings: Record<string, Ending>;
  /** How many messages there were at the latest compaction. */
  compacted_at?: number | undefined;
  /** Oldest first. Each is a session that can be opened and watched. */
  children: { id: string; busy: boolean }[];
  /** How the last turn ended. Absent during a turn. */
  result?: TurnResult | undefined;
}

export interface MemberProgress extends Progress {
  /** The member's replies, tool calls and results in this round so far. */
  messages: Message[];
}

/** What a group chat's `watch()` keeps current. */
export interface GroupState extends GroupStatus {
  start: number;
  messages: GroupMessage[];
  /** Each belongs after the message `after_message_id`. */
  dispatches: Dispatch[];
  approvals: GroupApproval[];
  questions: GroupQuestion[];
  shown: GroupShown[];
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
