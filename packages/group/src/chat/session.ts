import { check_response, checksum_of, prompt_conflict, read_question_answer } from "@downcity/host/session";
import type { ApprovalAnswer, QuestionAnswer } from "@downcity/plugin-api";
import { load_messages, title_of } from "@downcity/records";
import {
  check_function,
  check_optional_text,
  is_object,
  refuse_unknown,
  text_option,
} from "@downcity/workspace/checks";
import type { JsonValue } from "@downcity/workspace/protocol";
import type { ChatContext } from "../context.ts";
import { type MemberState, requests_of, shown_by } from "../members/members.ts";
import { check_can_decide } from "../options.ts";
import type {
  Dispatch,
  GroupApproval,
  GroupCheckpoint,
  GroupCommand,
  GroupCommandInfo,
  GroupCommandResult,
  GroupEvent,
  GroupMessage,
  GroupPromptOptions,
  GroupQuestion,
  GroupSession,
  GroupSessionKind,
  GroupShown,
  GroupToolInfo,
  MemberTurn,
} from "../types.ts";
import type { ChatController } from "./controller.ts";
import { user_message } from "./entries.ts";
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
    if (is_object(options)) refuse_unknown("A group's prompt()", options, ["query", "metadata", "id"]);
    const message = user_message(options, this.#context);
    check_can_decide(this.#context.settings);
    const { journal } = this.controller;
    await this.controller.command(async () => ({ type: "prompt", message: await journal.blobs.store(message) }));
    const stored = await journal.blobs.load(journal.state.message(message.id) ?? message);
    const query_of = ({ text, attachments = [] }: GroupMessage) =>
      checksum_of([{ type: "text", text }, ...attachments]);
    if (query_of(stored) !== query_of(message)) throw prompt_conflict(message.id);
    return stored;
  }

  idle(): Promise<void> {
    return this.controller.idle();
  }

  /** The messages are frozen. */
  async messages(options: { max_bytes?: number } = {}): Promise<GroupMessage[]> {
    return load_messages(this.controller.journal.blobs, (await this.#current()).messages, options);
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
    return requests_of(await this.member_states()).approvals;
  }

  async questions(): Promise<GroupQuestion[]> {
    return requests_of(await this.member_states()).questions;
  }

  async shown(): Promise<GroupShown[]> {
    return shown_by(await this.member_states());
  }

  async respond(answer: ApprovalAnswer): Promise<void> {
    check_response(answer);
    const { approval_id, approved, always } = answer;
    const reason = answer.reason && this.#context.redactor.text(answer.reason);
    check_can_decide(this.#context.settings);
    await this.controller.command(() => ({ type: "respond", approval_id, approved, reason, always }));
  }

  async answer(answer: QuestionAnswer): Promise<void> {
    const given = read_question_answer(answer);
    const value = given === undefined ? undefined : this.#context.redactor.mask_input(given as JsonValue);
    check_can_decide(this.#context.settings);
    await this.controller.command(() => ({ type: "answer", question_id: answer.question_id, value }));
  }

  list_commands(): Promise<GroupCommandInfo[]> {
    return this.controller.members.list((agent, workspace) => agent.list_commands({ workspace }));
  }

  list_tools(): Promise<GroupToolInfo[]> {
    return this.controller.members.list((agent, workspace) => agent.list_tools({ workspace }));
  }

  /** `id` is for the server, whose clients name a run so that they can find it again. */
  async command(command: GroupCommand, id: string = crypto.randomUUID()): Promise<GroupCommandResult> {
    refuse_unknown("A group's command()", command, ["agent_id", "name", "args"]);
    const { agent_id, name, args } = command;
    text_option("name", name);
    check_optional_text("args", args);
    const member = this.controller.members.get(text_option("agent_id", agent_id));
    const { text } = await this.controller.for_command(agent_id, () => member.command({ name, args }, id));
    const message = this.controller.journal.state.message(id);
    return {
      ...(text !== undefined && { text }),
      ...(message && { message: await this.controller.journal.blobs.load(message) }),
    };
  }

  /** For the server, which reads requests and displays in one go. */
  async member_states(): Promise<MemberState[]> {
    const { round } = await this.#current();
    this.#context.signal.throwIfAborted();
    return this.controller.members.states(round);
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
}
