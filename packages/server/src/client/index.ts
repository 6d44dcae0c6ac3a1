export type {
  Dispatch,
  GroupApproval,
  GroupCheckpoint,
  GroupCommand,
  GroupCommandInfo,
  GroupCommandResult,
  GroupEvent,
  GroupMessage,
  GroupQuestion,
  GroupSessionPage,
  GroupSessionSummary,
  GroupShown,
  GroupToolInfo,
  MemberDecision,
} from "@downcity/group";
export type {
  Approval,
  ApprovalAnswer,
  AssistantMessage,
  AssistantPart,
  CardAction,
  CommandInfo,
  CommandResult,
  ErrorInfo,
  Message,
  PromptOptions,
  QueryPart,
  Question,
  QuestionAnswer,
  Session,
  SessionEvent,
  SessionInfo,
  SessionPage,
  SessionSummary,
  Shown,
  ToolCallPart,
  ToolMessage,
  Turn,
  TurnResult,
  Usage,
  UserMessage,
  UserPart,
} from "@downcity/plugin-api";
export {
  file_parts,
  find_tool,
  is_content,
  mentions_in,
  modes_of,
  parse_command,
  split_note,
  title_of_call,
  why_stopped,
} from "@downcity/plugin-api";
export { DowncityError, is_downcity_error } from "@downcity/workspace/protocol";
export { RemoteAgent, type RemoteAgentOptions, type RemoteCall, type RemoteSessions } from "./agent.ts";
export type { RemoteOptions } from "./connection.ts";
export type { RemoteGroup, RemoteGroupSession, RemoteGroupSessions } from "./group.ts";
export { RemoteHost } from "./host.ts";
export type { RemoteSession } from "./session.ts";
export { share_streams } from "./shared-streams.ts";
export type { SubscribeOptions } from "./subscriptions.ts";
export type * from "./types.ts";
export type { LiveView, Watch } from "./watch.ts";
