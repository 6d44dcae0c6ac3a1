import type { PermissionOption, PermissionOptionKind, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Approval } from "@downcity/plugin-api";
import { preview } from "./calls/preview.ts";
import type { SessionContext } from "./context.ts";
import type { UpdateTranslator } from "./translator.ts";
import type { UpdateQueue } from "./update-queue.ts";

/** The user closed a request without choosing. */
export class Dismissed extends Error {}

/** Asks the client for approvals, as permission requests. */
export class Permissions {
  readonly #context: SessionContext;
  readonly #updates: UpdateQueue;
  readonly #translator: UpdateTranslator;
  /** The "always" answers, by tool and reason, so that a call with another reason for approval is asked about again. */
  readonly #remembered = new Map<string, boolean>();

  constructor(context: SessionContext, updates: UpdateQueue, translator: UpdateTranslator) {
    this.#context = context;
    this.#updates = updates;
    this.#translator = translator;
  }

  async approve(approval: Approval, signal: AbortSignal): Promise<boolean> {
    const rule = JSON.stringify([approval.name, approval.reason]);
    const remembered = this.#remembered.get(rule);
    if (remembered !== undefined) return remembered;
    const content = await preview(approval, this.#context);
    signal.throwIfAborted();
    const calls = this.#translator.calls_for(approval);
    let approved = false;
    try {
      const choice = await this.choose(calls.await_permission(approval, content), options_for(approval.name), signal);
      approved = choice === "allow_once" || choice === "allow_always";
      if (choice === "allow_always" || choice === "reject_always") this.#remembered.set(rule, approved);
      return approved;
    } finally {
      calls.answered(approval.call_id, approved);
    }
  }

  /** The id of the option that the user chose. */
  async choose(toolCall: ToolCallUpdate, options: PermissionOption[], signal: AbortSignal): Promise<string> {
    const { session, connection } = this.#context;
    await this.#updates.flushed();
    const { outcome } = await connection.client.request(
      "session/request_permission",
      { sessionId: session.id, toolCall, options },
      { cancellationSignal: signal, stopWaitingOnCancel: true },
    );
    signal.throwIfAborted();
    if (outcome.outcome !== "selected") throw new Dismissed();
    return outcome.optionId;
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
