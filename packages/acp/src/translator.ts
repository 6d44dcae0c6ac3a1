import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Message, SessionEvent } from "@downcity/plugin-api";
import { ToolCalls } from "./calls/tool-calls.ts";
import { to_block } from "./content.ts";
import type { SessionContext } from "./context.ts";
import type { UpdateQueue } from "./update-queue.ts";

type Chunk = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

/** Translates a session's events, and its stored messages, into the protocol's updates. */
export class UpdateTranslator {
  readonly calls: ToolCalls;
  readonly #context: SessionContext;
  readonly #updates: UpdateQueue;
  /** The id of the reply that is streaming, set once some of it has been sent. */
  #message_id: string | undefined;

  constructor(context: SessionContext, updates: UpdateQueue) {
    this.calls = new ToolCalls(context, updates);
    this.#context = context;
    this.#updates = updates;
  }

  send_event(event: SessionEvent): void {
    const { capabilities, entered } = this.#context;
    switch (event.type) {
      case "text_delta":
      case "reasoning_delta": {
        this.#message_id ??= crypto.randomUUID();
        const kind = event.type === "text_delta" ? "agent_message_chunk" : "agent_thought_chunk";
        this.#chunk(kind, { type: "text", text: event.text }, this.#message_id);
        break;
      }
      case "tool_call":
        this.calls.begin(event);
        break;
      case "tool_output":
        this.calls.add_output(event.call_id, event.text);
        break;
      case "tool_result":
        this.calls.end(event);
        break;
      case "retry":
        // The protocol cannot take text back.
        if (this.#message_id) this.warn(`The reply broke off and starts over: ${event.error.message}`);
        else if (capabilities.session?.notices) this.warn(`Trying the model again: ${event.error.message}`);
        this.#message_id = undefined;
        break;
      case "compaction":
        if (!capabilities.session?.compaction) break;
        this.#updates.send({
          sessionUpdate: "compaction_update",
          compactionId: crypto.randomUUID(),
          status: "completed",
          summary: [{ type: "text", text: event.summary }],
        });
        break;
      case "step_finish": {
        this.#message_id = undefined;
        const used = Math.round(event.usage.total_tokens);
        const size = Math.floor(entered.settings.context_window);
        if (used > 0 && Number.isFinite(size)) this.#updates.send({ sessionUpdate: "usage_update", used, size });
        break;
      }
      case "turn_finish":
        this.#message_id = undefined;
    }
  }

  send_message(message: Message): void {
    if (message.role === "tool") {
      this.calls.end(message, { live: false });
      return;
    }
    const kind = message.role === "user" ? "user_message_chunk" : "agent_message_chunk";
    for (const part of message.content) {
      if (part.type === "tool_call") this.calls.begin(part, { live: false });
      else if (part.type === "tool_result") this.calls.end(part, { live: false });
      else if (part.type === "custom" || ("text" in part && !part.text)) continue;
      else if (part.type === "reasoning")
        this.#chunk("agent_thought_chunk", { type: "text", text: part.text }, message.id);
      else this.#chunk(kind, to_block(part), message.id);
    }
  }

  /** Shows the user a warning. It is not stored, and the model does not see it. */
  warn(text: string): void {
    if (this.#context.capabilities.session?.notices) {
      this.#updates.send({ sessionUpdate: "notice", severity: "warning", title: text });
    } else {
      this.#chunk("agent_message_chunk", { type: "text", text: `\n\n[${text}]\n\n` }, crypto.randomUUID());
    }
  }

  #chunk(sessionUpdate: Chunk, content: ContentBlock, messageId: string): void {
    this.#updates.send({ sessionUpdate, content, messageId });
  }
}
