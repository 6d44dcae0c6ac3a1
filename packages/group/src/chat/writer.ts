import type { Writer } from "@downcity/records";
import { Activity, Queue, run_all } from "@downcity/support";
import type { Redactor } from "@downcity/support/secrets";
import { DowncityError } from "@downcity/workspace/protocol";
import type { ChatContext } from "../context.ts";
import type { Members } from "../members/members.ts";
import { can_decide, check_can_decide } from "../options.ts";
import type { GroupMessage } from "../types.ts";
import type { ChatJournal } from "./journal.ts";
import type { Loop } from "./loop.ts";

/** What can be asked of a group session. Each is JSON, and safe to repeat, so that it can come from another host. */
export type ChatCommand =
  | { type: "prompt"; message: GroupMessage }
  | {
      type: "respond";
      approval_id: string;
      approved: boolean;
      reason?: string | undefined;
      always?: boolean | undefined;
    }
  /** `value` has its secrets masked. With none, the question is declined. */
  | { type: "answer"; question_id: string; value: ReturnType<Redactor["mask_input"]> | undefined }
  /** Opens a member's session, for a plugin's command that its sender is about to run. */
  | { type: "command"; agent_id: string }
  /** `seen` is how many messages its sender had read. If the chat has been stopped since, there is nothing to do. */
  | { type: "stop"; seen: number };

/** The part of a command that goes on after the next command has begun. */
type Rest = { rest: Promise<unknown> } | void;

interface Parts {
  readonly journal: ChatJournal;
  readonly members: Members;
  readonly loop: Loop;
}

/** Carries out commands, this host's and others', while this process holds the session's lease. */
export class ChatWriter implements Writer<ChatCommand, void> {
  readonly activity = new Activity();
  /** Commands take effect one at a time. */
  readonly commands = new Queue();
  /** False once it has begun to give up the lease. */
  is_open = true;
  readonly #context: ChatContext;
  readonly #parts: Parts;
  readonly #on_executed: () => void;

  constructor(context: ChatContext, parts: Parts, on_executed: () => void) {
    this.#context = context;
    this.#parts = parts;
    this.#on_executed = on_executed;
  }

  execute(command: ChatCommand): PromiseLike<void> {
    const executed = this.commands.run(() => this.#execute(command)).finally(this.#on_executed);
    // Synced outside the queue, so that prompts share the work and hold up no stop.
    return this.activity.track(executed.then((done) => done?.rest).then(() => this.#parts.journal.log.sync()));
  }

  get pending(): Promise<void> | undefined {
    return this.commands.pending;
  }

  halt(): Promise<void> {
    return this.#parts.loop.halt();
  }

  finish(): Promise<void> {
    const refuse_more = () => {
      this.is_open = false;
    };
    return run_all([() => this.activity.idle(), refuse_more, () => this.halt(), () => this.#parts.members.release()]);
  }

  async #execute(command: ChatCommand): Promise<Rest> {
    const { journal, members, loop } = this.#parts;
    const { settings, redactor } = this.#context;
    if (command.type === "stop") {
      if (journal.state.messages.slice(command.seen).some(({ reason }) => reason === "stopped")) return;
      await loop.stop();
      return members.stop_between_rounds();
    }
    if (command.type === "command") {
      const member = members.get(command.agent_id);
      await journal.commit([command]);
      if (can_decide(settings)) loop.start();
      // Entering a Workspace can be slow.
      return { rest: member.open() };
    }
    check_can_decide(settings);
    if (command.type === "prompt") return this.#prompt(command.message);
    loop.start();
    const { round } = journal.state;
    if (command.type === "respond") {
      const { type: _, ...answer } = command;
      return members.settle(round, "approval", answer.approval_id, (session) => session.respond(answer));
    }
    const { question_id, value } = command;
    const given = value ? { value: redactor.unmask_input(value.input, value.masked) } : ({ declined: true } as const);
    return members.settle(round, "question", question_id, (session) => session.answer({ question_id, ...given }));
  }

  async #prompt(message: GroupMessage): Promise<void> {
    const { journal, loop } = this.#parts;
    const { positions, pending } = journal.state;
    if (positions.has(message.id)) return loop.start();
    if (pending.length >= this.#context.settings.max_pending_messages) {
      const remedy = "Wait for idle(), stop the session, or raise max_pending_messages.";
      throw new DowncityError("GROUP_BUSY", `${pending.length} messages wait for a round already. ${remedy}`);
    }
    const stored = journal.commit([{ type: "input", message }]);
    if (journal.state.request === message) loop.supersede();
    loop.start();
    await stored;
  }
}
