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
export { Agent, type ToolInfo } from "./agent/agent.ts";
export type { LogEntry } from "./agent/log.ts";
export type { AgentOptions, OnApproval } from "./agent/options.ts";
export type { AgentSessions } from "./agent/sessions.ts";
export {
  type AiDecisionModel,
  type DecisionModel,
  type DecisionRequest,
  type DecisionResponse,
  type GroupModel,
  is_decision_model,
} from "./group/decision/model.ts";
export { text_decision } from "./group/decision/text-decision.ts";
export { Group } from "./group/group.ts";
export type { GroupOptions } from "./group/options.ts";
export type * from "./group/types.ts";
export type { LanguageModel } from "./model/model.ts";
export type { AgentPlugins, PluginInfo } from "./plugins/registry.ts";
export type { AgentSession } from "./session/session.ts";
export { parse_json } from "./support/json.ts";
