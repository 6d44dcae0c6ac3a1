export type {
  Awaitable,
  ContentResult,
  Env,
  ExecRequest,
  ExecResult,
  ImagePart,
  JsonSchema,
  JsonValue,
  OutputChunk,
  PathPolicy,
  Schema,
  StandardSchema,
  TextPart,
  ToolDisplay,
  WorkspaceFiles,
  WorkspaceShell,
} from "@downcity/workspace/protocol";
export { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
export { type Action, define_action, image_result } from "./action.ts";
export { AlwaysAnswers } from "./always.ts";
export * from "./check.ts";
export * from "./command.ts";
export { is_content } from "./content.ts";
export type * from "./context.ts";
export type * from "./events.ts";
export { HOOK_NAMES, HOOKS, type HookFunction, type HookName, rule_of } from "./hook-table.ts";
export type * from "./hooks.ts";
export type * from "./messages.ts";
export { plain_text } from "./plain-text.ts";
export * from "./plugin.ts";
export type * from "./session.ts";
export * from "./text.ts";
export type * from "./tool-info.ts";
export * from "./user-calls.ts";
