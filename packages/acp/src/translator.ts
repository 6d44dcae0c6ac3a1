import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Approval, Message, SessionEvent, Shown } from "@downcity/plugin-api";
import { ToolCalls } from "./calls/tool-calls.ts";
import { to_block } from "./content.ts";
import type { SessionContext } from "./context.ts";
import type { UpdateQueue } from "./update-queue.ts";

type Chunk = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

/** Translates a session's events, and its stored messages, into the protocol's updates. */
export class UpdateTranslator {
  readonly #calls: ToolCalls;
  readonly #children = new Map<string, ToolCalls>();
  /** The calls among which a child's approval belongs, by its id. The parent's own event names no grandchild. */
  readonly #askers = new Map<string, ToolCalls>();
  /** For a client without notices: the latest text of each status that has changed, by its id. */
  readonly #statuses = new Map<string, string>();
  readonly #panels = new Set<string>();
  readonly #context: SessionContext;
  readonly #updates: UpdateQueue;
  /** The id of the reply that is streaming, set once some of it has been sent. */
  #message_id: string | undefined;

  constructor(context: SessionContext, updates: UpdateQueue) {
    this.#calls = new ToolCalls(context, updates);
    this.#context = context;
    this.#updates = updates;
  }

  send_event(event: SessionEvent): void {
    const { capabilities, session } = this.#context;
    switch (event.type) {
      case "text_delta":
      case "reasoning_delta": {
        this.#message_id ??= crypto.randomUUID();
        const kind = event.type === "text_delta" ? "agent_message_chunk" : "agent_thought_chunk";
        this.#chunk(kind, { type: "text", text: event.text }, this.#message_id);
        break;
      }
      case "tool_call":
      case "tool_output":
      case "tool_result":
      case "child":
        this.#send_call_event(event, []);
        break;
      case "show":
        this.show(event);
        break;
      case "waiting":
        if (capabilities.session?.notices)
          this.warn(`Still waiting for the model, after ${Math.round(event.silent_ms / 1000)} s.`);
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
        if (used === 0) break;
        this.#updates.send_later(async () => {
          const size = Math.floor((await session.context()).window);
          return Number.isFinite(size) ? { sessionUpdate: "usage_update", used, size } : undefined;
        });
        break;
      }
      case "turn_finish":
        this.#message_id = undefined;
    }
  }

  send_message(message: Message): void {
    if (message.role === "tool") {
      this.#calls.end(message, { live: false });
      return;
    }
    const kind = message.role === "user" ? "user_message_chunk" : "agent_message_chunk";
    for (const part of message.content) {
      if (part.type === "tool_call") this.#calls.begin(part, { live: false });
      else if (part.type === "tool_result") this.#calls.end(part, { live: false });
      else if (part.type === "custom" || ("text" in part && !part.text)) continue;
      else if (part.type === "reasoning")
        this.#chunk("agent_thought_chunk", { type: "text", text: part.text }, message.id);
      else this.#chunk(kind, to_block(part), message.id);
    }
  }

  /** The calls that hold the one which this approval is for. */
  calls_for({ approval_id, child_id }: Approval): ToolCalls {
    return this.#askers.get(approval_id) ?? this.#calls_of(child_id ? [child_id] : []);
  }

  show({ id, place, markdown }: Shown): void {
    if (place === "card") return;
    const { session, plan } = this.#context.capabilities;
    if (place === "panel" && plan && markdown) {
      this.#panels.add(id);
      this.#updates.send({ sessionUpdate: "plan_update", plan: { type: "markdown", planId: id, content: markdown } });
      return;
    }
    if (this.#panels.delete(id)) this.#updates.send({ sessionUpdate: "plan_removed", planId: id });
    this.#statuses.delete(id);
    if (!markdown) return;
    if (place !== "status") this.say(markdown);
    else if (session?.notices) this.#updates.send({ sessionUpdate: "notice", severity: "info", title: markdown });
    else this.#statuses.set(id, markdown);
  }

  /** A status may change at every step, so as a message it is sent only when the work pauses. */
  send_statuses(): void {
    for (const text of this.#statuses.values()) this.say(`[${text}]`);
    this.#statuses.clear();
  }

  /** A message of its own, for the user alone. The blank lines part it from a reply where a client joins the two. */
  say(text: string): void {
    this.#chunk("agent_message_chunk", { type: "text", text: `\n\n${text}\n\n` }, crypto.randomUUID());
  }

  /** Shows the user a warning. It is not stored, and the model does not see it. */
  warn(text: string): void {
    if (this.#context.capabilities.session?.notices) {
      this.#updates.send({ sessionUpdate: "notice", severity: "warning", title: text });
    } else {
      this.say(`[${text}]`);
    }
  }

  /** Of a child, only the calls are shown. Its replies are for whoever prompted it. */
  #send_call_event(event: SessionEvent, lineage: string[]): void {
    if (event.type === "child") this.#send_call_event(event.event, [...lineage, event.child_id]);
    if (event.type === "tool_call") this.#calls_of(lineage).begin(event);
    if (event.type === "tool_output") this.#calls_of(lineage).add_output(event.call_id, event.text);
    if (event.type === "tool_result") this.#calls_of(lineage).end(event);
    if (event.type === "approval_request" && !event.child_id)
      this.#askers.set(event.approval_id, this.#calls_of(lineage));
  }

  #calls_of(lineage: string[]): ToolCalls {
    const id = lineage.at(-1);
    if (id === undefined) return this.#calls;
    const calls = this.#children.get(id) ?? new ToolCalls(this.#context, this.#updates, lineage);
    this.#children.set(id, calls);
    return calls;
  }

  #chunk(sessionUpdate: Chunk, content: ContentBlock, messageId: string): void {
    this.#updates.send({ sessionUpdate, content, messageId });
  }
}
