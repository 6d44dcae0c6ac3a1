import type { PermissionOption, PermissionOptionKind } from "@agentclientprotocol/sdk";
import type { Approval, SessionEvent } from "@downcity/plugin-api";
import { Queue } from "@downcity/support";
import { is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { preview } from "./calls/preview.ts";
import type { ToolCalls } from "./calls/tool-calls.ts";
import type { SessionContext } from "./context.ts";
import type { UpdateQueue } from "./update-queue.ts";

/** Sends a session's approvals to the client as permission requests. */
export class Permissions {
  readonly #context: SessionContext;
  readonly #updates: UpdateQueue;
  readonly #calls: ToolCalls;
  readonly #cancel_turn: () => void;
  /** Requests go out one at a time, so that an "always" answer also covers the calls that wait behind it. */
  readonly #queue = new Queue();
  /** This turn's requests, by approval id. Aborting one withdraws it from the client. */
  readonly #requests = new Map<string, { call_id: string; question: AbortController }>();
  /** The "always" answers, by tool and reason, so that a call with another reason for approval is asked about again. */
  readonly #remembered = new Map<string, boolean>();

  constructor(context: SessionContext, updates: UpdateQueue, calls: ToolCalls, cancel_turn: () => void) {
    this.#context = context;
    this.#updates = updates;
    this.#calls = calls;
    this.#cancel_turn = cancel_turn;
  }

  observe(event: SessionEvent): void {
    if (event.type === "approval_request") this.ask(event);
    if (event.type !== "tool_result" && event.type !== "turn_finish") return;
    for (const { call_id, question } of this.#requests.values()) {
      if (event.type === "turn_finish" || event.call_id === call_id) question.abort();
    }
    if (event.type === "turn_finish") this.#requests.clear();
  }

  ask(approval: Approval): void {
    const { entered } = this.#context;
    const { approval_id, call_id } = approval;
    if (entered.settings.on_approval || this.#requests.has(approval_id)) return;
    const question = new AbortController();
    this.#requests.set(approval_id, { call_id, question });
    this.#queue
      .run(() => this.#settle(approval, question.signal))
      .catch((error) => {
        // Somebody else answered first, or the turn has ended.
        if (is_downcity_error(error) && error.code.startsWith("APPROVAL_")) return;
        entered.logger.error(`A permission could not be recorded: ${message_of(error)}`);
        this.#cancel_turn();
      });
  }

  async #settle(approval: Approval, signal: AbortSignal): Promise<void> {
    const { session, connection } = this.#context;
    const is_withdrawn = () => signal.aborted || connection.signal.aborted;
    if (is_withdrawn()) return;
    const rule = JSON.stringify([approval.name, approval.reason]);
    let approved = this.#remembered.get(rule);
    if (approved === undefined) {
      const choice = await this.#choose(approval, signal);
      if (is_withdrawn()) return;
      if (choice === "cancelled") return this.#cancel_turn();
      approved = choice === "allow_once" || choice === "allow_always";
      if (choice === "allow_always" || choice === "reject_always") this.#remembered.set(rule, approved);
      this.#calls.answered(approval.call_id, approved);
    }
    await session.respond({ approval_id: approval.approval_id, approved });
  }

  async #choose(approval: Approval, signal: AbortSignal): Promise<string> {
    const { session, connection, entered } = this.#context;
    const content = await preview(approval, this.#context);
    if (signal.aborted) return "cancelled";
    const toolCall = this.#calls.await_permission(approval, content);
    await this.#updates.flushed();
    try {
      const { outcome } = await connection.client.request(
        "session/request_permission",
        { sessionId: session.id, toolCall, options: options_for(approval.name) },
        { cancellationSignal: signal, stopWaitingOnCancel: true },
      );
      return outcome.outcome === "selected" ? outcome.optionId : "cancelled";
    } catch (error) {
      if (!signal.aborted && !connection.signal.aborted) {
        entered.logger.warn(`The client could not ask about ${approval.name}, so it was refused: ${message_of(error)}`);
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
