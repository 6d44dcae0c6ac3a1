// What a compaction replaces, and the history as plain text.
import { type Message, text_of } from "@downcity/plugin-api";
import { cut_middle, estimate_tokens } from "@downcity/support";
import { output_text } from "../output.ts";
import { message_tokens } from "./context-usage.ts";
import { type Conversation, exchanges_at, first_whole } from "./conversation.ts";
import { type Entry, folded } from "./folding.ts";

/**
 * What stays word for word beside the summary: the user's words and the latest steps; the user's words; or neither. The
 * prompts that are still to be answered always stay.
 */
export type Keep = "recent" | "prompts" | "unanswered";

/** Shares of the window, in tokens. */
const RECENT_SHARE = 0.2;
const PROMPTS_SHARE = 0.15;
export const SUMMARY_SHARE = 0.15;
const RESULT_BYTES = 4000;

/** The index of the first message that stays. It is never a result, which must stay with its call. */
export function first_kept(conversation: Conversation, turn_id: string, keep: Keep, window: number): number {
  const { messages } = conversation;
  const from = first_whole(conversation);
  const is_unanswered = (message: Message) => message.role === "user" && message.turn_id === turn_id;
  let first = Math.max(from, messages.findLastIndex((message) => !is_unanswered(message)) + 1);
  if (keep !== "recent") return first;

  const sizes = messages.slice(from).map((message) => message_tokens(conversation, message));
  let room = Math.min(window * RECENT_SHARE, sizes.reduce((sum, size) => sum + size, 0) / 3);
  for (let index = messages.length - 1; index > from; index--) {
    room -= sizes[index - from] ?? 0;
    if (room < 0) break;
    if (messages[index]?.role !== "tool") first = Math.min(first, index);
  }
  return first;
}

/** The prompts among the first `before` messages whose words fit: the first, which set the task, and then the latest. */
export function kept_prompts({ messages, compaction }: Conversation, before: number, window: number): number[] {
  const prompts = [...(compaction?.prompts ?? [])];
  for (let index = compaction?.before ?? 0; index < before; index++)
    if (messages[index]?.role === "user") prompts.push(index);
  let room = window * PROMPTS_SHARE;
  const kept = [...prompts.slice(0, 1), ...prompts.slice(1).reverse()].filter((index) => {
    const message = messages[index];
    const words = message?.role === "user" ? text_of(message.content) : "";
    const tokens = estimate_tokens(`<user>\n${words}\n</user>`);
    if (!words.trim() || tokens > room) return false;
    room -= tokens;
    return true;
  });
  return kept.sort((a, b) => a - b);
}

/** What a request holds between the last summary and `before`, with long inputs and results cut. */
export function transcript_of(conversation: Conversation, before: number): string {
  const from = first_whole(conversation);
  const entries: Entry[] = [...folded(conversation, conversation.compaction?.before ?? 0, from)];
  for (let index = from; index < before; index++)
    entries.push({ index, message: conversation.messages[index] as Message });
  const clip = (text: string) => cut_middle(text, RESULT_BYTES, () => "\n[…]\n");
  return entries.flatMap((entry) => render(conversation, entry, clip)).join("\n\n");
}

/** The reply at `index` with its results, whole. Undefined if there is none. */
export function step_text(conversation: Conversation, index: number): string | undefined {
  const message = conversation.messages[index];
  return message?.role === "assistant" ? render(conversation, { index, message }, String).join("\n\n") : undefined;
}

function render(conversation: Conversation, entry: Entry, clip: (text: string) => string): string[] {
  if ("note" in entry) return [entry.note];
  const { index, message } = entry;
  if (message.role === "tool") return [];
  const lines = message.content.flatMap((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "tool_call") return `Called ${part.name}: ${clip(JSON.stringify(part.input))}`;
    if (part.type === "tool_result") return `Result of ${part.name}: ${clip(output_text(part.output))}`;
    return part.type === "image" || part.type === "file" ? `[An attachment of type ${part.media_type}]` : [];
  });
  if (message.role === "user") return [`User: ${lines.join("\n")}`];
  const results = exchanges_at(conversation.messages, index, message).flatMap(({ result }) => {
    if (!result) return [];
    const outcome = result.error ? "Error from" : "Result of";
    return `${outcome} ${result.name} (${result.call_id}): ${clip(output_text(conversation.shown(result)))}`;
  });
  return [`Agent: ${lines.join("\n")}`, ...results];
}
