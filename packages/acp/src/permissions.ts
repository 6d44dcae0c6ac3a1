import type { PermissionOption, PermissionOptionKind, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { AlwaysAnswers, type Approval } from "@downcity/plugin-api";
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
  readonly #always = new AlwaysAnswers();

  constructor(context: SessionContext, updates: UpdateQueue, translator: UpdateTranslator) {
    this.#context = context;
    this.#updates = updates;
    this.#translator = translator;
  }

  async approve(approval: Approval, signal: AbortSignal): Promise<{ approved: boolean; always?: boolean }> {
    const known = this.#always.known(approval);
    if (known !== undefined) return { approved: known };
    const content = await preview(approval, this.#context);
    signal.throwIfAborted();
    const calls = this.#translator.calls_for(approval);
    let approved = false;
    try {
      const choice = await this.choose(calls.await_permission(approval, content), options_for(approval), signal);
      approved = choice === "allow_once" || choice === "allow_always";
      const always = choice === "allow_always";
      if (always || choice === "reject_always") this.#always.remember(approval, approved);
      return { approved, always };
    } finally {
      calls.answered(approval.call_id, approved);
    }
  }

  /** No request waits any more. */
  settled(): void {
    this.#always.settled();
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

function options_for({ always_allows }: Approval): PermissionOption[] {
  const option = (kind: PermissionOptionKind, name: string) => ({ optionId: kind, kind, name });
  return [
    option("allow_once", "Allow"),
    option("allow_always", always_allows ? `Always allow ${always_allows}` : "Allow this same call for this session"),
    option("reject_once", "Reject"),
    option("reject_always", "Reject this same call for this session"),
  ];
}
