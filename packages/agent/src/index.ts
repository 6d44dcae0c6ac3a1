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
  type OnApproval,
  type PluginInfo,
  type ToolInfo,
} from "@downcity/host";
export type { LanguageModel } from "@downcity/host/model";
export type { AgentSession } from "@downcity/host/session";
export type {
  Approval,
  Message,
  ModelSettings,
  PromptOptions,
  QueryPart,
  Session,
  SessionEvent,
  SessionPage,
  SessionSummary,
  StopReason,
  Turn,
  TurnLimits,
  TurnResult,
  Usage,
} from "@downcity/plugin-api";
export { DowncityError, is_downcity_error } from "@downcity/workspace/protocol";
