// The Agent, and what packages that are built on it need of one.
export { Agent, type ToolInfo } from "../agent/agent.ts";
export { type EnteredWorkspace, host_of } from "../agent/host.ts";
export { type LogEntry, logger_for, WorkspaceLog } from "../agent/log.ts";
export type { AgentOptions } from "../agent/options.ts";
export type { AgentSessions } from "../agent/sessions.ts";
export type { AgentPlugins, PluginInfo } from "../plugins/registry.ts";
export { Redactor } from "../secrets/redact.ts";
export type { OnApproval } from "../tools/direct.ts";
export { is_content } from "../tools/output.ts";
