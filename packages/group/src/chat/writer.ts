import type { Writer } from "@downcity/records";
import { Activity, Queue, run_all } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { ChatContext } from "../context.ts";
import type { Members } from "../members/members.ts";
import { check_can_decide } from "../options.ts";
import type { GroupMessage } from "../types.ts";
import type { ChatJournal } from "./journal.ts";
import type { Loop } from "./loop.ts";

/** What can be asked of a group session. Each is JSON, and safe to repeat, so that it can come from another host. */
export type ChatCommand =
  | { type: "prompt"; message: GroupMessage }
  | { type: "respond"; approval_id: string; approved: boolean }
  /** `seen` is how many messages its sender had read. If the chat has been stopped since, there is nothing to do. */
  | { type: "stop"; seen: number };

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
    return this.activity.track(executed.then(() => this.#parts.journal.log.sync()));
  }

  get pending(): Promise<void> | undefined {
    return this.commands.pending;
  }

  halt(): Promise<void> {
    return this.#parts.loop.halt();
  }

  finish(): Promise<void> {
    return run_all([() => this.activity.idle(), () => this.halt(), () => this.#parts.members.release()]);
  }

  async #execute(command: ChatCommand): Promise<void> {
    const { journal, members, loop } = this.#parts;
    if (command.type === "stop") {
      const stopped = journal.state.messages.slice(command.seen).some(({ reason }) => reason === "stopped");
      return stopped ? undefined : loop.stop();
    }
    check_can_decide(this.#context.settings);
    if (command.type === "prompt") return this.#prompt(command.message);
    const { approval_id, approved } = command;
    loop.start();
    await members.respond(journal.state.round, { approval_id, approved });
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
