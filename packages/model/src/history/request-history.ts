import type { LanguageModelV4Message } from "@ai-sdk/provider";
import type { AssistantMessage, Message, UserPart } from "@downcity/plugin-api";
import { holds_attachment } from "../attachments/parts.ts";
import { assistant_message, result_part, type Target, user_message } from "../convert.ts";
import { json_instruction, key_of, type LanguageModel } from "../model.ts";
import { type Conversation, exchanges_at, type HistoryFallback } from "./conversation.ts";
import { leaves_out } from "./fallbacks.ts";
import { carried, type Entry, folded, summary_note } from "./folding.ts";

/** Anthropic looks back 20 blocks. */
const LOOK_BACK_PARTS = 16;
const MISSING = "The result of this call is missing from the log.";
const WITHHELD = "[This was left out, as the provider refused it.]";

/** The history as one model is sent it. Each message is converted once, so a step costs the same at any length. */
export class RequestHistory {
  /** False until a message with an image or a file is converted. */
  has_attachments = false;
  #messages: LanguageModelV4Message[] = [];
  /** The index of the first stored message that is not yet converted. */
  #next = 0;
  /** For the start and for each clearing: the index of the first stored message after it, and how many converted ones precede. */
  #edges: { before: number; length: number }[] = [];
  /** The index of the last converted message of the user's. */
  #last_prompt = 0;
  #made_for: Record<"stored" | "compaction" | "model" | "fallback" | "system", unknown> | undefined;

  /**
   * Only between steps, when each call has its result. Middleware may change the list, and the messages that it usually adds
   * to: the instruction, the last prompt and the last two. The others are shared between requests, and frozen.
   */
  build(
    state: Conversation,
    model: LanguageModel,
    system: string,
    fallback: HistoryFallback,
  ): LanguageModelV4Message[] {
    const { compaction, clearings, messages: stored } = state;
    const add = (entry: Entry) => this.#add(convert(state, entry, model, fallback));
    const made = this.#made_for;
    const same_history = made?.stored === stored && made.compaction === compaction && made.fallback === fallback;
    // A `wrap_model` hook gives a new object at each step.
    const key = `${model.specificationVersion} ${key_of(model)}`;
    if (!same_history || made.model !== key || !made.system !== !system) {
      this.#made_for = { stored, compaction, model: key, fallback, system };
      this.#messages = system ? [{ role: "system", content: system }] : [];
      this.#last_prompt = 0;
      if (compaction) add({ note: summary_note(state, fallback.withheld) });
      this.#next = compaction?.before ?? 0;
      this.#edges = [{ before: this.#next, length: this.#messages.length }];
    } else if (system && this.#messages[0]?.content !== system) {
      this.#messages[0] = { role: "system", content: system };
    }

    // What was folded before stays as it is, so the provider's cache holds up to there.
    for (const clearing of clearings.slice(this.#edges.length - 1)) {
      const edge = this.#edges.at(-1) as { before: number; length: number };
      this.#messages.length = edge.length;
      for (const entry of folded(state, edge.before, clearing.before)) add(entry);
      this.#edges.push({ before: clearing.before, length: this.#messages.length });
      if (clearing === clearings.at(-1)) for (const entry of carried(state, clearing)) add(entry);
      this.#next = clearing.before;
    }
    for (; this.#next < stored.length; this.#next++) add({ index: this.#next, message: stored[this.#next] as Message });

    const messages = this.#messages.slice();
    for (const index of [0, this.#last_prompt, messages.length - 2, messages.length - 1]) {
      const message = this.#messages[index];
      if (message) messages[index] = copy_message(message);
    }
    return messages;
  }

  /**
   * Where a provider should cache the messages that were last built, as lengths: the instruction, what is folded, and all.
   * It looks only a short way back from each for what it holds, so after a long stretch the start of that is one too.
   */
  cache_points({ messages: stored, clearings }: Conversation): number[] {
    const messages = this.#messages;
    const is_reply = ({ role }: { role: string }) => role === "assistant";
    const edge = this.#edges.at(-1)?.length ?? 0;
    const is_just_cleared = (clearings.at(-1)?.at ?? 0) > stored.findLastIndex(is_reply);
    const [start = 0, end] = is_just_cleared ? [this.#edges.at(-2)?.length, edge] : [messages.findLastIndex(is_reply)];
    const parts = messages.slice(start, end).reduce((sum, { content }) => sum + content.length, 0);
    const points = [messages[0]?.role === "system" ? 1 : 0, edge, parts > LOOK_BACK_PARTS ? start : 0, messages.length];
    return [...new Set(points)].filter((length) => length > 0);
  }

  #add(messages: LanguageModelV4Message[]): void {
    for (const message of messages) {
      if (message.role === "user") this.#last_prompt = this.#messages.length;
      this.has_attachments ||= holds_attachment(message);
      this.#messages.push(freeze_message(message));
    }
  }
}

function convert(
  state: Conversation,
  entry: Entry,
  model: LanguageModel,
  fallback: HistoryFallback,
): LanguageModelV4Message[] {
  if ("note" in entry) return [{ role: "user", content: [{ type: "text", text: entry.note }] }];
  const { index, message } = entry;
  if (message.role === "tool") return [];
  const target: Target = {
    model,
    plain: index < fallback.before,
    leaves_out: (part) => leaves_out(fallback, index, part),
  };
  if (message.role === "assistant") return step_messages(state, index, message, target, fallback);
  const withheld = fallback.withheld.includes(message.id);
  return [user_message(withheld ? [{ type: "text", text: WITHHELD }] : with_schema(state, message), target)];
}

/** `reply` is the one at `index`, or a part of it. */
function step_messages(
  state: Conversation,
  index: number,
  reply: AssistantMessage,
  target: Target,
  { withheld }: HistoryFallback,
): LanguageModelV4Message[] {
  const converted = assistant_message(reply, target);
  if (!converted) return [];
  const content = exchanges_at(state.messages, index, reply).map(({ call, result }) => {
    if (!result) return result_part(reply, call, MISSING, true, target);
    if (withheld.includes(result.id)) return result_part(reply, call, WITHHELD, true, target);
    return result_part(reply, call, state.shown(result), result.error !== undefined, target);
  });
  return content.length > 0 ? [converted, { role: "tool", content }] : [converted];
}

/** Later requests reuse these. Middleware gets copies, which it may change, of the instruction, last prompt and last two. */
function freeze_message(message: LanguageModelV4Message): LanguageModelV4Message {
  if (message.role !== "system") for (const part of Object.freeze(message.content)) Object.freeze(part);
  return Object.freeze(message);
}

function copy_message(message: LanguageModelV4Message): LanguageModelV4Message {
  const content = message.role === "system" ? message.content : message.content.map((part) => ({ ...part }));
  return { ...message, content } as LanguageModelV4Message;
}

function with_schema(state: Conversation, { id, content }: { id: string; content: UserPart[] }): UserPart[] {
  const schema = state.schemas.get(id);
  return schema ? [...content, { type: "text", text: json_instruction(schema) }] : content;
}
