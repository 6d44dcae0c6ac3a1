import { check_response, read_prompt } from "@downcity/host/session";
import { title_of } from "@downcity/records";
import { check_function, is_object, refuse_unknown } from "@downcity/workspace/checks";
import type { ChatContext } from "../context.ts";
import { check_can_decide } from "../options.ts";
import type {
  Dispatch,
  GroupApproval,
  GroupCheckpoint,
  GroupEvent,
  GroupMessage,
  GroupPromptOptions,
  GroupSession,
  GroupSessionKind,
  MemberTurn,
} from "../types.ts";
import type { ChatController } from "./controller.ts";
import { new_message } from "./entries.ts";
import type { ChatState } from "./state.ts";

/** A session of a Group in this process. Commands take effect in the order of the calls. */
export class ChatSession implements GroupSession {
  readonly id: string;
  readonly kind: GroupSessionKind;
  readonly #context: ChatContext;
  /** For the rest of this package to read. */
  readonly controller: ChatController;

  constructor(context: ChatContext, controller: ChatController) {
    this.id = context.id;
    this.kind = context.id === context.settings.id ? "self" : "project";
    this.#context = context;
    this.controller = controller;
  }

  get title(): string {
    if (this.kind === "self") return this.#context.settings.name;
    return title_of(this.controller.journal.state.messages[0]?.text ?? "");
  }

  async prompt(options: GroupPromptOptions): Promise<GroupMessage> {
    const message = this.#read(options);
    check_can_decide(this.#context.settings);
    await this.controller.command(() => ({ type: "prompt", message }));
    const { messages, positions } = this.controller.journal.state;
    return messages[positions.get(message.id) ?? -1] ?? message;
  }

  idle(): Promise<void> {
    return this.controller.idle();
  }

  /** The messages are frozen. */
  async messages(): Promise<GroupMessage[]> {
    return [...(await this.#current()).messages];
  }

  async dispatches(): Promise<Dispatch[]> {
    return [...(await this.#current()).dispatches];
  }

  async checkpoint(): Promise<GroupCheckpoint> {
    const { status, pending } = await this.#current();
    return { ...status, pending_message_ids: pending.map((message) => message.id) };
  }

  subscribe(listener: (event: GroupEvent) => void): () => void {
    check_function("listener", listener);
    return this.controller.listen((event) => listener(event));
  }

  active_turns(): MemberTurn[] {
    return this.controller.members.active_turns();
  }

  async approvals(): Promise<GroupApproval[]> {
    const { round } = await this.#current();
    this.#context.signal.throwIfAborted();
    return this.controller.members.approvals(round);
  }

  async respond(answer: { approval_id: string; approved: boolean }): Promise<void> {
    check_response(answer);
    const { approval_id, approved } = answer;
    check_can_decide(this.#context.settings);
    await this.controller.command(() => ({ type: "respond", approval_id, approved }));
  }

  stop(): Promise<void> {
    return this.controller.stop();
  }

  /** The object can be used again afterwards, and then takes the lock again. */
  close(): Promise<void> {
    return this.controller.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #current(): Promise<ChatState> {
    await this.controller.refresh();
    return this.controller.journal.state;
  }

  #read(options: GroupPromptOptions): GroupMessage {
    if (is_object(options)) refuse_unknown("A group's prompt()", options, ["query", "id"]);
    const { id, content } = read_prompt(options, this.#context);
    const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
    const attachments = content.filter((part) => part.type !== "text");
    return new_message({ sender_type: "user", sender_id: "user", text, ...(attachments[0] && { attachments }) }, id);
  }
}
