import { type AssistantPart, is_content, type Message, type UserPart } from "@downcity/plugin-api";
import { estimate_tokens } from "@downcity/support";
import type { JsonValue } from "@downcity/workspace/protocol";
import type { Conversation } from "./conversation.ts";
import { summary_note } from "./folding.ts";

const ATTACHMENT_TOKENS = 1600;
const MESSAGE_TOKENS = 4;
/** A call and its result each hold its id, and the provider's markup. */
const CALL_TOKENS = 40;
const FULL = 0.8;
/** If the instruction and tools nearly fill the window, compacting at every step would gain nothing. */
const MIN_GROWTH = 0.1;

export function message_tokens(state: Conversation, message: Message): number {
  if (message.role === "tool") return MESSAGE_TOKENS + output_tokens(state.shown(message));
  return parts_tokens(message.content);
}

export function parts_tokens(parts: readonly (UserPart | AssistantPart)[]): number {
  let tokens = MESSAGE_TOKENS;
  for (const part of parts) {
    if (part.type === "text" || part.type === "reasoning") tokens += estimate_tokens(part.text);
    else if (part.type === "tool_call") tokens += CALL_TOKENS + output_tokens(part.input);
    else if (part.type === "tool_result") tokens += output_tokens(part.output);
    else if (part.type !== "custom") tokens += ATTACHMENT_TOKENS;
  }
  return tokens;
}

function output_tokens(output: JsonValue): number {
  if (is_content(output)) return parts_tokens(output.parts);
  return estimate_tokens(typeof output === "string" ? output : JSON.stringify(output));
}

/** How full the window is: the provider's last count, plus an estimate of what came after it. */
export class ContextUsage {
  #messages: Conversation["messages"] | undefined;
  #compaction: Conversation["compaction"];
  #counted = 0;
  #clearings = 0;
  #tokens = 0;
  /** The tokens in use at the first step after the last compaction. */
  #floor: number | undefined;

  is_full(state: Conversation, window: number): boolean {
    const tokens = this.used(state);
    return tokens > window * FULL && tokens - (this.#floor ?? tokens) > window * MIN_GROWTH;
  }

  used(state: Conversation): number {
    const { messages, compaction } = state;
    if (messages !== this.#messages || compaction !== this.#compaction) {
      this.#messages = messages;
      this.#compaction = compaction;
      this.#counted = compaction?.before ?? 0;
      this.#clearings = 0;
      this.#tokens = estimate_tokens(summary_note(state, []));
      this.#floor = compaction ? undefined : 0;
    }
    this.#floor ??= messages.slice(compaction?.at).find((message) => message.role === "assistant")?.usage.total_tokens;

    for (let index = messages.length - 1; index >= Math.max(this.#counted, compaction?.at ?? 0); index--) {
      const message = messages[index] as Message;
      if (message.role !== "assistant" || message.usage.input_tokens === 0) continue;
      this.#tokens = message.usage.total_tokens;
      this.#counted = index + 1;
      this.#clearings = state.clearings.findLastIndex(({ at }) => at <= index) + 1;
    }
    while (this.#clearings < state.clearings.length) this.#tokens -= state.clearings[this.#clearings++]?.freed ?? 0;
    while (this.#counted < messages.length) this.#tokens += message_tokens(state, messages[this.#counted++] as Message);

    let tokens = this.#tokens;
    for (const input of state.waiting) tokens += message_tokens(state, input.message);
    return tokens;
  }
}
