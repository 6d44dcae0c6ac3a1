// What each record of a session must hold to be imported.

import type { Quote } from "@downcity/model";
import type {
  Approval,
  AssistantMessage,
  AssistantPart,
  CardAction,
  ErrorInfo,
  Metadata,
  ProviderMetadata,
  Question,
  ToolMessage,
  TurnLimits,
  Usage,
  UserMessage,
  UserPart,
} from "@downcity/plugin-api";
import type { Masked } from "@downcity/support/secrets";
import {
  any_object,
  boolean,
  by_key,
  by_type,
  json,
  kind,
  list,
  number,
  object,
  one_of,
  optional,
  text,
} from "@downcity/support/shapes";
import type { JsonSchema, ProjectPlace } from "@downcity/workspace/protocol";
import type { CommandCall, SessionRecord } from "./records.ts";

const place = object<ProjectPlace>({ path: text, mark: optional(text), folder: optional(text) });
export const error = object<ErrorInfo>({ code: text, message: text });
const usage = object<Usage>({
  input_tokens: number,
  output_tokens: number,
  total_tokens: number,
  cache_read_tokens: number,
  cache_write_tokens: number,
  reasoning_tokens: number,
  cost_usd: optional(number),
});
export const header = { format: number, id: text, created_at: number, place, user: optional(text) };
export const in_any_log = { moved: { place }, handled: { command_id: text, error: optional(error) } };

export const image = { data: text, media_type: text };
export const file = { ...image, name: optional(text) };
const call = { call_id: text, name: text };
const result = { ...call, output: json, error: optional(text) };
const metadata = optional(any_object<ProviderMetadata>());
const message = { id: text, turn_id: text, at: number, partial: () => {} };
const user_message = object<UserMessage>({
  ...message,
  role: one_of("user"),
  content: list(by_type<UserPart>({ text: { text }, image, file })),
  plugin: optional(text),
  replaces: optional(text),
});
const assistant_part = by_type<AssistantPart>({
  text: { text, metadata },
  reasoning: { text, metadata },
  tool_call: {
    ...call,
    input: json,
    malformed: optional(text),
    wrapped: optional(boolean),
    provider_executed: optional(boolean),
    metadata,
  },
  tool_result: { ...result, metadata },
  file: { ...file, reasoning: optional(boolean), metadata },
  custom: { kind: kind("text with a dot", (value) => /\./.test(String(value))), metadata },
});
const masked = list<Masked>(list(number));
const texts = optional(list<string[]>(text));
const asking = { asked_by: text, command: optional(object<CommandCall>({ id: text, name: text, args: text })) };
/** JSON stores a limit of `Infinity` as null. */
const limit = kind<number | undefined>("a number", (value) => typeof (value ?? 0) === "number");

export const SESSION_RECORD = by_type<SessionRecord>({
  ...in_any_log,
  session: {
    ...header,
    instruction: optional(text),
    forked_from: optional(text),
    parent: optional(text),
    tools: texts,
    narrowed: optional(boolean),
  },
  input: {
    message: user_message,
    output: optional(any_object<JsonSchema>()),
    limits: optional(object<TurnLimits>({ steps: limit, tokens: limit, ms: limit, cost_usd: limit })),
    metadata: optional(any_object<Metadata>()),
    checksum: optional(text),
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
    offered: texts,
    masked: optional(by_key(masked)),
  },
  call_start: { call_id: text, repeatable: optional(boolean) },
  approval: {
    approval: object<Approval>({
      ...call,
      approval_id: text,
      input: json,
      reason: optional(text),
      always_allows: optional(text),
      widens: optional(boolean),
      lapses: optional(boolean),
      child_id: optional(text),
    }),
    ...asking,
    masked: optional(masked),
  },
  decision: { approval_id: text, approved: boolean, reason: optional(text), always: optional(boolean) },
  question: {
    question: object<Question>({
      question_id: text,
      message: text,
      choices: texts,
      schema: optional(any_object<JsonSchema>()),
      lapses: optional(boolean),
      tool: optional(object({ name: text, input: json })),
      plugin: optional(text),
      child_id: optional(text),
    }),
    ...asking,
  },
  answer: { question_id: text, value: optional(json), masked: optional(masked), reason: optional(text) },
  withdrawn: { id: text },
  child: { id: text, count: number, busy: boolean, steps: number, usage },
  set: { title: optional(text), model: optional(text) },
  value: { plugin: text, key: text, value: optional(json) },
  show: {
    id: text,
    plugin: optional(text),
    place: one_of("message", "card", "panel", "status"),
    actions: optional(list(object<CardAction>({ label: text, command: text, args: optional(text) }))),
    markdown: text,
    position: number,
  },
  usage: { usage },
  continue: { message: user_message },
  result: {
    message: object<ToolMessage>({ ...message, ...result, role: one_of("tool") }),
    for_model: optional(json),
    quote: optional(object<Quote>({ fields: list(text), rest: text })),
    cut: optional(json),
    pinned: optional(boolean),
    read: optional(by_key(text)),
    written: optional(by_key(text)),
  },
  correction: { message: user_message },
  compaction: { summary: text, before: number, prompts: optional(list(number)), usage },
  clear: { before: number, carried: list(number), freed: number },
  plain: {
    model: text,
    before: number,
    withheld: list(text),
    attachments_before: optional(number),
    refused: optional(object({ names: list(text), before: number })),
  },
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
