import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Message, SessionEvent } from "@downcity/plugin-api";
import { Calls } from "./calls/calls.ts";
import { to_block } from "./content.ts";
import type { ThreadContext } from "./context.ts";
import type { Outbox } from "./outbox.ts";

type Chunk = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

/** Puts a session's events, and its history, into the protocol's updates. */
export class Narrator {
  readonly calls: Calls;
  readonly #context: ThreadContext;
  readonly #outbox: Outbox;
  /** Of the reply that is streaming, once some of it was sent. */
  #message_id: string | undefined;

  constructor(context: ThreadContext, outbox: Outbox) {
    this.calls = new Calls(context, outbox);
    this.#context = context;
    this.#outbox = outbox;
  }

  tell(event: SessionEvent): void {
    const { capabilities, inside } = this.#context;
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
        this.#outbox.send({
          sessionUpdate: "compaction_update",
          compactionId: crypto.randomUUID(),
          status: "completed",
          summary: [{ type: "text", text: event.summary }],
        });
        break;
      case "step_finish": {
        this.#message_id = undefined;
        const used = Math.round(event.usage.total_tokens);
        const size = Math.floor(inside.settings.context_window);
        if (used > 0 && Number.isFinite(size)) this.#outbox.send({ sessionUpdate: "usage_update", used, size });
        break;
      }
      case "turn_finish":
        this.#message_id = undefined;
    }
  }

  retell(message: Message): void {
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

  /** For the user alone: it is not stored, and the model does not see it. */
  warn(text: string): void {
    if (this.#context.capabilities.session?.notices) {
      this.#outbox.send({ sessionUpdate: "notice", severity: "warning", title: text });
    } else {
      this.#chunk("agent_message_chunk", { type: "text", text: `\n\n[${text}]\n\n` }, crypto.randomUUID());
    }
  }

  #chunk(sessionUpdate: Chunk, content: ContentBlock, messageId: string): void {
    this.#outbox.send({ sessionUpdate, content, messageId });
  }
}
