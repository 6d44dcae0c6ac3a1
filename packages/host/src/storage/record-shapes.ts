import type {
  Approval,
  AssistantMessage,
  AssistantPart,
  ErrorInfo,
  FilePart,
  ProviderMetadata,
  ToolMessage,
  TurnLimits,
  Usage,
  UserMessage,
  UserPart,
} from "@downcity/plugin-api";
import type { ImagePart, JsonSchema, JsonValue, ProjectPlace } from "@downcity/workspace/protocol";
import type { Masked } from "../agent/redact.ts";
import type { ChatRecord } from "../group/chat/records.ts";
import type { Dispatch, DispatchDecision, GroupMessage } from "../group/types.ts";
import type { SessionRecord } from "../session/records.ts";
import { is_object } from "../support/options.ts";
import type { MemberLog } from "./import.ts";

/**
 * Throws if a value is no `T`, naming the first faulty field. `type` is never set: it makes the type checker refuse a
 * shape unless it has exactly the fields of its type, with the same ones optional.
 */
export type Shape<T> = ((value: unknown, path: string) => void) & { type?: (value: T) => T };
type Fields<T> = { [Key in keyof Required<T>]: Shape<T[Key]> };

function kind<T>(expected: string, test: (value: unknown) => boolean): Shape<T> {
  return (value, path) => {
    if (test(value)) return;
    throw new Error(`\`${path.slice(1, 200)}\` ${value === undefined ? "is missing" : `must be ${expected}`}`);
  };
}

const text = kind<string>("text", (value) => typeof value === "string");
const number = kind<number>("a number", (value) => typeof value === "number");
const boolean = kind<boolean>("true or false", (value) => typeof value === "boolean");
const json = kind<JsonValue>("JSON", (value) => value !== undefined);
const any_object = <T extends object>() => kind<T>("an object", is_object);
const one_of = <const T extends string>(...values: T[]) =>
  kind<T>(`one of ${values.join(", ")}`, (value) => values.includes(value as T));

function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value, path) => value === undefined || shape(value, path);
}

function list<T extends readonly unknown[]>(item: Shape<NoInfer<T>[number]>): Shape<T> {
  return (value, path) => {
    kind("a list", Array.isArray)(value, path);
    for (const [index, each] of (value as T).entries()) item(each, `${path}[${index}]`);
  };
}

function by_key<T>(item: Shape<T>): Shape<Record<string, T>> {
  return (value, path) => {
    any_object()(value, path);
    for (const [key, each] of Object.entries(value as object)) item(each, `${path}.${key}`);
  };
}

function object<T>(fields: Fields<NoInfer<T>>): Shape<T> {
  return (value, path) => {
    any_object()(value, path);
    for (const [key, field] of Object.entries<Shape<never>>(fields as never))
      field(Object(value)[key], `${path}.${key}`);
  };
}

/** A union whose members differ in `type`. */
function by_type<T extends { type: string }>(
  members: { [Type in T["type"]]: Fields<Omit<Extract<T, { type: Type }>, "type">> },
): Shape<T> {
  const typed = object<{ type: string }>({ type: one_of(...Object.keys(members)) });
  return (value, path) => {
    typed(value, path);
    object<object>(members[(value as T).type as T["type"]])(value, path);
  };
}

const place = object<ProjectPlace>({ path: text, mark: optional(text), folder: optional(text) });
const error = object<ErrorInfo>({ code: text, message: text });
const usage = object<Usage>({
  input_tokens: number,
  output_tokens: number,
  total_tokens: number,
  cache_read_tokens: number,
  cache_write_tokens: number,
  reasoning_tokens: number,
});
const header = { format: number, id: text, created_at: number, place };
const in_any_log = { moved: { place }, handled: { command_id: text, error: optional(error) } };

const image = { data: text, media_type: text };
const file = { ...image, name: optional(text) };
const call = { call_id: text, name: text };
const result = { ...call, output: json, error: optional(text) };
const metadata = optional(any_object<ProviderMetadata>());
const message = { id: text, turn_id: text, at: number };
const user_message = object<UserMessage>({
  ...message,
  role: one_of("user"),
  content: list(by_type<UserPart>({ text: { text }, image, file })),
});
const assistant_part = by_type<AssistantPart>({
  text: { text, metadata },
  reasoning: { text, metadata },
  tool_call: { ...call, input: json, malformed: optional(text), provider_executed: optional(boolean), metadata },
  tool_result: { ...result, metadata },
  file: { ...file, reasoning: optional(boolean), metadata },
  custom: { kind: kind("text with a dot", (value) => /\./.test(String(value))), metadata },
});
const masked = list<Masked>(list(number));
/** JSON stores a limit of `Infinity` as null. */
const limit = kind<number | undefined>("a number", (value) => typeof (value ?? 0) === "number");

export const session = by_type<SessionRecord>({
  ...in_any_log,
  session: { ...header, instruction: optional(text), forked_from: optional(text) },
  input: {
    message: user_message,
    output: optional(any_object<JsonSchema>()),
    limits: optional(object<TurnLimits>({ steps: limit, tokens: limit, ms: limit })),
  },
  format: { format: number },
  turn_start: { turn_id: text, writer: optional(text) },
  handover: {},
  takeover: { writer: optional(text), after: optional(one_of("died", "silent")) },
  deliver: { id: text },
  reply: {
    message: object<AssistantMessage>({
      ...message,
      role: one_of("assistant"),
      content: list(assistant_part),
      model: object({ provider: text, id: text }),
      usage,
    }),
    finish_reason: text,
    model_ms: number,
    started: optional(text),
    offered: optional(list<string[]>(text)),
    masked: optional(by_key(masked)),
  },
  call_start: { call_id: text },
  approval: {
    approval: object<Approval>({ ...call, approval_id: text, input: json, reason: optional(text) }),
    asked_by: text,
    masked: optional(masked),
  },
  decision: { approval_id: text, approved: boolean },
  result: {
    message: object<ToolMessage>({ ...message, ...result, role: one_of("tool") }),
    for_model: optional(json),
    cut: optional(json),
    read: optional(by_key(text)),
    written: optional(by_key(text)),
  },
  correction: { message: user_message },
  compaction: { summary: text, before: number, usage },
  plain: { model: text, before: number, withheld: list(text) },
  turn_finish: {
    result: object({
      turn_id: text,
      success: boolean,
      output: () => {},
      error: optional(error),
      stop_reason: one_of("done", "stopped", "limit", "length", "refusal", "error"),
      usage,
    }),
  },
});

const chat_message = object<GroupMessage>({
  id: text,
  sender_type: one_of("user", "agent", "system"),
  sender_id: text,
  text,
  at: number,
  attachments: optional(list<readonly (ImagePart | FilePart)[]>(by_type({ image, file }))),
  dispatch_id: optional(text),
  turn_id: optional(text),
  reason: optional(one_of("member_failed", "dispatch_failed", "max_rounds", "repeated_content", "stopped")),
  agent_id: optional(text),
  error: optional(error),
});
const dispatch = object<Dispatch>({
  id: text,
  status: one_of("completed", "superseded", "stopped", "limited", "failed"),
  trigger: one_of("user", "auto"),
  member_ids: list(text),
  pending_message_ids: list(text),
  after_message_id: text,
  at: number,
  // A custom strategy may give reasons of any form.
  decision: optional(object<DispatchDecision>({ member_ids: list(text), member_decisions: () => {} })),
  error: optional(error),
});

export const group_session = by_type<ChatRecord | MemberLog>({
  ...in_any_log,
  group_session: { ...header, workspace_id: text },
  input: { message: chat_message },
  dispatch: { dispatch, messages: list(chat_message) },
  round: { messages: list(chat_message) },
  stop: { dispatch: optional(dispatch), messages: list(chat_message) },
  member: { agent_id: text, records: list(text) },
});
