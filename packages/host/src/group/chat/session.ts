import { check_response, read_prompt } from "../../session/input.ts";
import { title_of } from "../../session/listing.ts";
import { check_function, is_object, refuse_unknown } from "../../support/options.ts";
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
import type { ChatCustody } from "./custody.ts";
import { new_message } from "./entries.ts";
import type { ChatState } from "./state.ts";

/** A session of a Group in this process. Commands take effect in the order of the calls. */
export class ChatSession implements GroupSession {
  readonly id: string;
  readonly kind: GroupSessionKind;
  readonly #context: ChatContext;
  /** For the rest of this package to read. */
  readonly custody: ChatCustody;

  constructor(context: ChatContext, custody: ChatCustody) {
    this.id = context.id;
    this.kind = context.id === context.settings.id ? "self" : "project";
    this.#context = context;
    this.custody = custody;
  }

  get title(): string {
    if (this.kind === "self") return this.#context.settings.name;
    return title_of(this.custody.journal.state.messages[0]?.text ?? "");
  }

  async prompt(options: GroupPromptOptions): Promise<GroupMessage> {
    const message = this.#read(options);
    check_can_decide(this.#context.settings);
    await this.custody.command(() => ({ type: "prompt", message }));
    const { messages, positions } = this.custody.journal.state;
    return messages[positions.get(message.id) ?? -1] ?? message;
  }

  idle(): Promise<void> {
    return this.custody.idle();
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
    return this.custody.listen((event) => listener(event));
  }

  active_turns(): MemberTurn[] {
    return this.custody.table.active_turns();
  }

  async approvals(): Promise<GroupApproval[]> {
    const { round } = await this.#current();
    this.#context.signal.throwIfAborted();
    return this.custody.table.approvals(round);
  }

  async respond(answer: { approval_id: string; approved: boolean }): Promise<void> {
    check_response(answer);
    const { approval_id, approved } = answer;
    check_can_decide(this.#context.settings);
    await this.custody.command(() => ({ type: "respond", approval_id, approved }));
  }

  stop(): Promise<void> {
    return this.custody.stop();
  }

  /** The object can be used again afterwards, and then takes the lock again. */
  close(): Promise<void> {
    return this.custody.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #current(): Promise<ChatState> {
    await this.custody.refresh();
    return this.custody.journal.state;
  }

  #read(options: GroupPromptOptions): GroupMessage {
    if (is_object(options)) refuse_unknown("A group's prompt()", options, ["query", "id"]);
    const { id, content } = read_prompt(options, this.#context);
    const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
    const attachments = content.filter((part) => part.type !== "text");
    return new_message({ sender_type: "user", sender_id: "user", text, ...(attachments[0] && { attachments }) }, id);
  }
}
