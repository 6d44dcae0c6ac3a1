import { DowncityError } from "@downcity/workspace/protocol";
import { read_prompt } from "../../session/input.ts";
import { title_of } from "../../session/listing.ts";
import { sleep } from "../../support/async.ts";
import { invalid_option, is_object, refuse_unknown, text_option } from "../../support/options.ts";
import type { ChatContext } from "../context.ts";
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
import { type ChatCustody, group_session_locked } from "./custody.ts";
import { new_message } from "./entries.ts";
import type { ChatState } from "./state.ts";

/** How often `idle` looks at a session that another process writes, whose death would change nothing in the log. */
const POLL_MS = 200;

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
    const { journal, loop } = this.custody;
    const message = this.#read(options);
    const { accepted, synced } = await this.custody.task(async () => {
      await this.#become_writer();
      const { messages, positions, pending } = journal.state;
      const earlier = messages[positions.get(message.id) ?? -1];
      if (!earlier) check_room(pending.length, this.#context.settings.max_pending_messages);
      const stored = earlier ? undefined : journal.commit({ type: "input", message });
      if (journal.state.request === message) loop.supersede();
      loop.start();
      await stored;
      // Synced outside the task, so that prompts share the work and hold up no stop.
      return { accepted: earlier ?? message, synced: journal.log.sync() };
    });
    await synced;
    return accepted;
  }

  async idle(): Promise<void> {
    const { closings } = this.custody;
    while (this.custody.closings === closings && !this.#context.signal.aborted) {
      const { running, pending } = await this.custody.resume();
      if (running) await running;
      else if (!pending) return;
      else {
        this.#check_model();
        await sleep(POLL_MS);
      }
    }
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
    if (typeof listener !== "function") throw invalid_option("listener", "a function", listener);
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

  async respond({ approval_id, approved }: { approval_id: string; approved: boolean }): Promise<void> {
    text_option("approval_id", approval_id);
    const { journal, loop, table } = this.custody;
    await this.custody.task(async () => {
      await this.#become_writer();
      loop.start();
      await table.respond(journal.state.round, { approval_id, approved });
    });
  }

  stop(): Promise<void> {
    const custody = this.custody;
    return custody.task(async () => {
      if (this.#context.signal.aborted) return;
      await custody.catch_up();
      if (custody.journal.state.pending.length === 0) return;
      if (!(await custody.own())) throw group_session_locked(this.id);
      await custody.loop.stop();
    });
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

  async #become_writer(): Promise<void> {
    this.#check_model();
    if (!(await this.custody.own())) throw group_session_locked(this.id);
  }

  #check_model(): void {
    if (this.custody.can_decide) return;
    const remedy = "Give it a decision model as `model`, or a `dispatch_strategy`.";
    throw new DowncityError("MODEL_MISSING", `Group "${this.#context.settings.id}" cannot choose members. ${remedy}`);
  }
}

function check_room(pending: number, limit: number): void {
  if (pending < limit) return;
  const remedy = "Wait for idle(), stop the session, or raise max_pending_messages.";
  throw new DowncityError("GROUP_BUSY", `${pending} messages wait for a round already. ${remedy}`);
}
