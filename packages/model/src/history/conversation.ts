import {
  type AssistantMessage,
  type FilePart,
  type ImagePart,
  is_content,
  type Message,
  type ToolCallPart,
  type ToolMessage,
} from "@downcity/plugin-api";
import type { JsonSchema, JsonValue } from "@downcity/workspace/protocol";

/** The summary stands for the first `before` messages. */
export interface Compaction {
  readonly summary: string;
  readonly before: number;
  /** The indexes of the prompts among those whose words go with it. */
  readonly prompts?: readonly number[] | undefined;
}

/** The steps among the first `before` messages are folded into notes. */
export interface Clearing {
  readonly before: number;
  /** The indexes of cleared results that are sent all the same, with their calls, until the next clearing. */
  readonly carried: readonly number[];
  /** By how many tokens the request shrank, as an estimate. */
  readonly freed: number;
}

export interface HistoryFallback {
  /** The first `before` messages go without reasoning and signatures. */
  before: number;
  /** This many go without attachments. By default `before`. */
  attachments_before?: number | undefined;
  /** The names of attachments that are left out of the first `before` messages. */
  refused?: { names: readonly string[]; before: number } | undefined;
  /** The ids of prompts and results that go as a note in place of their content. */
  withheld: readonly string[];
}

export interface ResultFacts {
  /** It is never cleared. */
  pinned?: boolean | undefined;
  /** The versions of the files that the call showed the model, or wrote for it, by path. */
  read?: Record<string, string> | undefined;
  written?: Record<string, string> | undefined;
}

/** `at` is the number of messages that there were when it was made. */
export type Dated<Change> = Change & { readonly at: number };

/** A history that only grows, and how it has been shortened for the model. */
export interface Conversation {
  readonly messages: readonly Message[];
  /** Prompts that will join the messages before the next request. */
  readonly waiting: readonly { readonly message: Message }[];
  readonly compaction: Dated<Compaction> | undefined;
  /** Those since the compaction, in order. */
  readonly clearings: readonly Dated<Clearing>[];
  /** The schemas of prompts that asked for a structured answer, by message id. */
  readonly schemas: ReadonlyMap<string, JsonSchema>;
  /** As much of a result as a request holds. */
  shown(result: ToolMessage): JsonValue;
  facts_of(result: ToolMessage): ResultFacts | undefined;
}

/** The index of the first message that is neither summarised nor cleared. */
export function first_whole({ compaction, clearings }: Conversation): number {
  return clearings.at(-1)?.before ?? compaction?.before ?? 0;
}

/** The images and files that the model is shown of a message. */
export function attachments_of(conversation: Conversation, message: Message): (ImagePart | FilePart)[] {
  const shown = message.role === "tool" && conversation.shown(message);
  const parts = message.role !== "tool" ? message.content : is_content(shown) ? shown.parts : [];
  return parts.filter((part) => part.type === "image" || part.type === "file");
}

export interface Exchange {
  readonly call: ToolCallPart;
  /** Missing only in a damaged log, or while the call runs. */
  readonly result: ToolMessage | undefined;
  readonly result_index: number;
}

/** The host's calls in the reply at `index`, or in a part of that reply, in their order. Results are stored as they come. */
export function exchanges_at(
  messages: readonly Message[],
  index: number,
  reply = messages[index] as AssistantMessage,
): Exchange[] {
  const results = new Map<string, number>();
  for (let at = index + 1; messages[at]?.role === "tool"; at++) results.set((messages[at] as ToolMessage).call_id, at);
  return reply.content.flatMap((call) => {
    if (call.type !== "tool_call" || call.provider_executed) return [];
    const result_index = results.get(call.call_id) ?? -1;
    return { call, result: messages[result_index] as ToolMessage | undefined, result_index };
  });
}
