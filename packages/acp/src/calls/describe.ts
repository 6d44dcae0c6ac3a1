import { resolve } from "node:path";
import type { ToolCall, ToolKind } from "@agentclientprotocol/sdk";
import { title_of } from "@downcity/records";
import type { JsonValue } from "@downcity/workspace/protocol";
import type { SessionContext } from "../context.ts";
import { path_within } from "../paths.ts";

export interface Call {
  call_id: string;
  name: string;
  input: JsonValue;
}

/** The Workspace's tools: their kind, and the arguments that say what a call is about. */
const KNOWN = new Map<string, [ToolKind, ...string[]]>([
  ["read", ["read", "file_path"]],
  ["write", ["edit", "file_path"]],
  ["edit", ["edit", "file_path"]],
  ["grep", ["search", "query"]],
  ["find", ["search", "pattern"]],
  ["shell_exec", ["execute", "cmd"]],
  ["shell_session", ["execute", "action", "cmd", "session_id"]],
]);

/** A model's input, and a tool's output, can be any JSON. */
export const fields = (value: unknown) => Object(value) as Record<string, unknown>;

export function describe_call({ call_id, name, input }: Call, context: SessionContext): ToolCall {
  const read_only = context.entered.is_read_only(name);
  const [kind, ...subjects] = KNOWN.get(name) ?? [read_only ? "read" : "other"];
  const given = fields(input);
  const subject = subjects.flatMap((key) => (typeof given[key] === "string" ? given[key] : [])).join(" ");
  const whole = name === "shell_exec" && subject ? subject : `${name} ${subject}`;
  const title = title_of(whole);
  const path = KNOWN.has(name) ? client_path(given.file_path, context) : undefined;
  const line = Number.isSafeInteger(given.offset) && Number(given.offset) > 0 ? Number(given.offset) : undefined;
  return {
    toolCallId: call_id,
    name,
    kind,
    title: title === whole.trim() ? title : `${title}…`,
    locations: path === undefined ? [] : [{ path, line }],
    rawInput: input,
  };
}

/** An editor opens the files that it is told of, so it is told of none outside the project. */
export function client_path(path: unknown, { entered, root }: SessionContext): string | undefined {
  if (typeof path !== "string") return undefined;
  const folder = entered.workspace.path;
  const below = path_within(folder, resolve(folder, path));
  return below === undefined ? undefined : resolve(root, below);
}
