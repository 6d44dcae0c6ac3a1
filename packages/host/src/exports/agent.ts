// The Agent, and what packages that are built on it need of one.

export type { ToolInfo } from "@downcity/plugin-api";
export type { LogEntry } from "@downcity/records";
export { Agent } from "../agent/agent.ts";
export { type EnteredWorkspace, host_of } from "../agent/host.ts";
export type { AgentOptions } from "../agent/options.ts";
export type { AgentSessions } from "../agent/sessions.ts";
export type { ModelSource } from "../model/names.ts";
export type { AgentPlugins, PluginInfo } from "../plugins/registry.ts";
export type { OnApproval, OnQuestion } from "../tools/questions.ts";
