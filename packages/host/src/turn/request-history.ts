import type { LanguageModelV4Message, LanguageModelV4ToolResultPart } from "@ai-sdk/provider";
import { assistant_message, key_of, type LanguageModel, result_part, type Target, user_message } from "@downcity/model";
import type { AssistantMessage, Message, ToolCallPart, ToolMessage, UserPart } from "@downcity/plugin-api";
import type { HistoryFallback } from "../history/records.ts";
import type { SessionState } from "../history/state.ts";
import { json_instruction } from "../model/call.ts";

const MISSING = "The result of this call is missing from the log.";
const WITHHELD = "[This was left out, as the provider refused it.]";

/** The history as one model is sent it. Each message is converted once, so a step costs the same at any length. */
export class RequestHistory {
  #messages: LanguageModelV4Message[] = [];
  /** The index of the first stored message that is not yet converted. */
  #next = 0;
  /** The index of the last converted message of the user's. */
  #last_prompt = 0;
  #made_for: Record<"state" | "compaction" | "model" | "fallback" | "system", unknown> | undefined;

  /**
   * Only between steps, when each call has its result. Middleware may change the list, and the messages that it usually adds
   * to: the instruction, the last prompt and the last two. The others are shared between requests, and frozen.
   */
  build(
    state: SessionState,
    model: LanguageModel,
    system: string,
    fallback: HistoryFallback,
  ): LanguageModelV4Message[] {
    const { compaction } = state;
    const made = this.#made_for;
    const same_history = made?.state === state && made.compaction === compaction && made.fallback === fallback;
    // A `wrap_model` hook gives a new object at each step.
    const key = `${model.specificationVersion} ${key_of(model)}`;
    if (!same_history || made.model !== key || !made.system !== !system) {
      this.#made_for = { state, compaction, model: key, fallback, system };
      this.#start_over(state, system);
    } else if (system && this.#messages[0]?.content !== system) {
      this.#messages[0] = { role: "system", content: system };
    }

    const kept = this.#messages.length;
    for (; this.#next < state.messages.length; this.#next++) {
      const message = state.messages[this.#next] as Message;
      if (message.role === "tool") continue;
      const target = { model, plain: this.#next < fallback.before };
      if (message.role === "assistant") this.#add_step(state, message, target, fallback);
      if (message.role !== "user") continue;
      const withheld = fallback.withheld.includes(message.id);
      this.#messages.push(
        user_message(withheld ? [{ type: "text", text: WITHHELD }] : with_schema(state, message), target),
      );
    }
    for (let index = made === this.#made_for ? kept : 0; index < this.#messages.length; index++) {
      if (freeze_message(this.#messages[index] as LanguageModelV4Message).role === "user") this.#last_prompt = index;
    }
    const messages = this.#messages.slice();
    for (const index of [0, this.#last_prompt, messages.length - 2, messages.length - 1]) {
      const message = this.#messages[index];
      if (message) messages[index] = copy_message(message);
    }
    return messages;
  }

  #start_over({ compaction }: SessionState, system: string): void {
    this.#messages = system ? [{ role: "system", content: system }] : [];
    this.#next = compaction?.before ?? 0;
    if (!compaction) return;
    const text = `The earlier part of this conversation was replaced by this summary. Carry on from it.\n\n${compaction.summary}`;
    this.#messages.push({ role: "user", content: [{ type: "text", text }] });
  }

  /** Results are stored as they come, and sent in the order of their calls. */
  #add_step(state: SessionState, reply: AssistantMessage, target: Target, { withheld }: HistoryFallback): void {
    const converted = assistant_message(reply, target);
    if (!converted) return;
    this.#messages.push(converted);
    const content: LanguageModelV4ToolResultPart[] = [];
    for (const call of reply.content) {
      if (call.type !== "tool_call" || call.provider_executed) continue;
      const result = result_of(call, state.messages, this.#next + 1);
      if (!result) content.push(result_part(reply, call, MISSING, true, target));
      else if (withheld.includes(result.id)) content.push(result_part(reply, call, WITHHELD, true, target));
      else content.push(result_part(reply, call, state.shown(result), result.error !== undefined, target));
    }
    if (content.length > 0) this.#messages.push({ role: "tool", content });
  }
}

function freeze_message(message: LanguageModelV4Message): LanguageModelV4Message {
  if (message.role !== "system") for (const part of Object.freeze(message.content)) Object.freeze(part);
  return Object.freeze(message);
}

function copy_message(message: LanguageModelV4Message): LanguageModelV4Message {
  const content = message.role === "system" ? message.content : message.content.map((part) => ({ ...part }));
  return { ...message, content } as LanguageModelV4Message;
}

/** Looks among the results that start at `from`. */
function result_of({ call_id }: ToolCallPart, messages: readonly Message[], from: number): ToolMessage | undefined {
  for (let index = from; messages[index]?.role === "tool"; index++) {
    const result = messages[index] as ToolMessage;
    if (result.call_id === call_id) return result;
  }
}

function with_schema(state: SessionState, { id, content }: { id: string; content: UserPart[] }): UserPart[] {
  const schema = state.schemas.get(id);
  return schema ? [...content, { type: "text", text: json_instruction(schema) }] : content;
}
