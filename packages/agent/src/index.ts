export {
  type AiDecisionModel,
  type DecisionModel,
  type DecisionRequest,
  type DecisionResponse,
  Group,
  type GroupModel,
  type GroupOptions,
  is_decision_model,
  text_decision,
} from "@downcity/group";
export type * from "@downcity/group/types";
export {
  Agent,
  type AgentOptions,
  type AgentPlugins,
  type AgentSessions,
  type LogEntry,
  type ModelSource,
  type OnApproval,
  type OnQuestion,
  type PluginInfo,
  type ToolInfo,
} from "@downcity/host";
export type { AgentSession } from "@downcity/host/session";
export type { LanguageModel } from "@downcity/model";
export type {
  Approval,
  ApprovalAnswer,
  CommandInfo,
  CommandResult,
  Message,
  Metadata,
  ModelChoice,
  ModelSettings,
  PromptOptions,
  QueryPart,
  Question,
  QuestionAnswer,
  Session,
  SessionEvent,
  SessionInfo,
  SessionOptions,
  SessionPage,
  SessionSummary,
  Shown,
  StopReason,
  ToolDisplay,
  Turn,
  TurnLimits,
  TurnResult,
  Usage,
} from "@downcity/plugin-api";
export { parse_command, title_of_call } from "@downcity/plugin-api";
export { DowncityError, is_downcity_error } from "@downcity/workspace/protocol";
