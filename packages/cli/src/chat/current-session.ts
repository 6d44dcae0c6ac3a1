import type { Host } from "@downcity/agent/config";
import type { SessionEvent } from "@downcity/plugin-api";
import type { Conversation, ConversationOutput, Facts, TalkFlags } from "../talk/conversation.ts";
import { open_conversation } from "../talk/open.ts";

/** The events after which the facts may have changed. */
const CHANGES = ["step_finish", "turn_finish", "compaction", "session_update"];

/** The session that the chat is in. It is opened at the first message, so that a chat with none stores nothing. */
export class CurrentSession {
  readonly output: ConversationOutput;
  /** The ids of its descendants that are at work. */
  readonly subagents = new Set<string>();
  flags: TalkFlags;
  facts: Facts = {};
  readonly #host: Host;
  readonly #on_facts: () => void;
  #conversation: Promise<Conversation> | undefined;

  constructor(host: Host, flags: TalkFlags, output: ConversationOutput, on_facts: () => void) {
    this.#host = host;
    this.flags = flags;
    this.output = { ...output, on_event: (event) => this.#observe(event as SessionEvent) };
    this.#on_facts = on_facts;
  }

  get model(): string | undefined {
    return this.facts.model ?? this.#host.agent().model_name;
  }

  open(): Promise<Conversation> {
    this.#conversation ??= open_conversation(this.#host, this.flags, this.output).catch((error) => {
      this.#conversation = undefined;
      throw error;
    });
    return this.#conversation;
  }

  async if_open(): Promise<Conversation | undefined> {
    return this.#conversation?.catch(() => undefined);
  }

  /** Switches to the given session, or to a new one. If it cannot be opened, the current one stays. */
  async switch_to(session: string | undefined): Promise<void> {
    const old = await this.if_open();
    const flags = { ...this.flags, continue: false, session };
    const next = session === undefined ? undefined : await open_conversation(this.#host, flags, this.output);
    this.flags = flags;
    this.#conversation = next && Promise.resolve(next);
    this.facts = {};
    this.subagents.clear();
    await old?.close();
  }

  async set_model(name: string): Promise<void> {
    await (await this.open()).set_model?.(name);
    this.flags = { ...this.flags, model: undefined };
  }

  /** Reads what the footer shows. If that fails, the old values stay. */
  async read_facts(): Promise<void> {
    const conversation = this.#conversation;
    const facts = await conversation?.then((open) => open.facts?.()).catch(() => undefined);
    if (!facts || conversation !== this.#conversation) return;
    this.facts = facts;
    this.#on_facts();
  }

  #observe(event: SessionEvent): void {
    if (event.type === "child" && event.event.type === "turn_start") this.subagents.add(event.child_id);
    if (event.type === "child" && event.event.type === "turn_finish") this.subagents.delete(event.child_id);
    if ("event" in event) this.#observe(event.event);
    else if (CHANGES.includes(event.type)) void this.read_facts();
  }
}
