import type { PermissionOption, PermissionOptionKind } from "@agentclientprotocol/sdk";
import type { Approval, SessionEvent } from "@downcity/plugin-api";
import { Queue } from "@downcity/support";
import { is_downcity_error, message_of } from "@downcity/workspace/protocol";
import type { Calls } from "./calls/calls.ts";
import { preview } from "./calls/preview.ts";
import type { ThreadContext } from "./context.ts";
import type { Outbox } from "./outbox.ts";

/** Puts a session's approvals to the client as permission requests. */
export class Permissions {
  readonly #context: ThreadContext;
  readonly #outbox: Outbox;
  readonly #calls: Calls;
  readonly #cancel_turn: () => void;
  /** One at a time, so that an answer for the session covers the calls that wait behind it. */
  readonly #queue = new Queue();
  /** This turn's, by approval id. Aborting one takes its question back. */
  readonly #asked = new Map<string, { call_id: string; question: AbortController }>();
  /** Answers for the session, by tool and reason: to allow one risk is not to allow the next. */
  readonly #standing = new Map<string, boolean>();

  constructor(context: ThreadContext, outbox: Outbox, calls: Calls, cancel_turn: () => void) {
    this.#context = context;
    this.#outbox = outbox;
    this.#calls = calls;
    this.#cancel_turn = cancel_turn;
  }

  observe(event: SessionEvent): void {
    if (event.type === "approval_request") this.ask(event);
    if (event.type !== "tool_result" && event.type !== "turn_finish") return;
    for (const { call_id, question } of this.#asked.values()) {
      if (event.type === "turn_finish" || event.call_id === call_id) question.abort();
    }
    if (event.type === "turn_finish") this.#asked.clear();
  }

  ask(approval: Approval): void {
    const { inside } = this.#context;
    const { approval_id, call_id } = approval;
    if (inside.settings.on_approval || this.#asked.has(approval_id)) return;
    const question = new AbortController();
    this.#asked.set(approval_id, { call_id, question });
    this.#queue
      .run(() => this.#settle(approval, question.signal))
      .catch((error) => {
        // Somebody else answered first, or the turn has ended.
        if (is_downcity_error(error) && error.code.startsWith("APPROVAL_")) return;
        inside.logger.error(`A permission could not be recorded: ${message_of(error)}`);
        this.#cancel_turn();
      });
  }

  async #settle(approval: Approval, signal: AbortSignal): Promise<void> {
    const { session, connection } = this.#context;
    const over = () => signal.aborted || connection.signal.aborted;
    if (over()) return;
    const rule = JSON.stringify([approval.name, approval.reason]);
    let approved = this.#standing.get(rule);
    if (approved === undefined) {
      const choice = await this.#choose(approval, signal);
      if (over()) return;
      if (choice === "cancelled") return this.#cancel_turn();
      approved = choice === "allow_once" || choice === "allow_always";
      if (choice === "allow_always" || choice === "reject_always") this.#standing.set(rule, approved);
      this.#calls.answered(approval.call_id, approved);
    }
    await session.respond({ approval_id: approval.approval_id, approved });
  }

  async #choose(approval: Approval, signal: AbortSignal): Promise<string> {
    const { session, connection, inside } = this.#context;
    const content = await preview(approval, this.#context);
    if (signal.aborted) return "cancelled";
    const toolCall = this.#calls.hold(approval, content);
    await this.#outbox.flushed();
    try {
      const { outcome } = await connection.client.request(
        "session/request_permission",
        { sessionId: session.id, toolCall, options: options_for(approval.name) },
        { cancellationSignal: signal, stopWaitingOnCancel: true },
      );
      return outcome.outcome === "selected" ? outcome.optionId : "cancelled";
    } catch (error) {
      if (!signal.aborted && !connection.signal.aborted) {
        inside.logger.warn(`The client could not ask about ${approval.name}, so it was refused: ${message_of(error)}`);
      }
      return "reject_once";
    }
  }
}

function options_for(tool: string): PermissionOption[] {
  const option = (kind: PermissionOptionKind, name: string) => ({ optionId: kind, kind, name });
  return [
    option("allow_once", "Allow"),
    option("allow_always", `Allow ${tool} for this session`),
    option("reject_once", "Reject"),
    option("reject_always", `Reject ${tool} for this session`),
  ];
}
