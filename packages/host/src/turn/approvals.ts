import type { Approval } from "@downcity/plugin-api";
import { abortable } from "@downcity/support";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import type { SessionJournal } from "../history/journal.ts";
import type { ApprovalState } from "../history/state.ts";
import type { Masked } from "../secrets/redact.ts";
import { not_approved, type OnApproval } from "../tools/direct.ts";

/** Asks for approvals and takes their answers. Both are records, so a wait outlives the process. */
export class Approvals {
  readonly #on_approval: OnApproval | undefined;
  readonly #journal: SessionJournal;
  readonly #waiting = new Map<string, PromiseWithResolvers<void>>();

  constructor(journal: SessionJournal, on_approval: OnApproval | undefined) {
    this.#on_approval = on_approval;
    this.#journal = journal;
  }

  /** Resolves once the call is approved, and rejects if it is not. `asked_by` is the model's call that leads to it. */
  async obtain(
    request: Omit<Approval, "approval_id">,
    asked_by: string,
    signal: AbortSignal,
    masked?: Masked,
  ): Promise<void> {
    const { state } = this.#journal;
    signal.throwIfAborted();
    const approval = state.calls.get(request.call_id)?.approval?.approval ?? {
      approval_id: crypto.randomUUID(),
      ...request,
    };
    const { approval_id } = approval;
    const answered = Promise.withResolvers<void>();
    this.#waiting.set(approval_id, answered);
    try {
      if (!state.approvals.has(approval_id))
        await this.#journal.commit([{ type: "approval", approval, asked_by, masked }]);
      const entry = state.approvals.get(approval_id);
      if (entry?.approved === undefined) {
        this.#ask_callback(approval).catch(answered.reject);
        await abortable(answered.promise, signal);
      }
      if (!entry?.approved) throw not_approved(request.name);
    } finally {
      this.#waiting.delete(approval_id);
    }
  }

  /** Stores an answer, once. Returns the id of the turn that it belongs to. */
  async answer(approval_id: string, approved: boolean): Promise<string> {
    const { state } = this.#journal;
    const entry: ApprovalState | undefined = state.approvals.get(approval_id);
    if (entry?.approved === approved) return entry.turn_id;
    if (entry?.approved !== undefined) {
      const message = `Approval ${approval_id} was already ${entry.approved ? "given" : "refused"}, and that stands.`;
      throw new DowncityError("APPROVAL_ANSWERED", message);
    }
    if (!entry || !state.is_pending(entry)) {
      throw new DowncityError(
        "APPROVAL_NOT_FOUND",
        `No call waits for approval ${approval_id}. See session.approvals().`,
      );
    }
    try {
      await this.#journal.commit([{ type: "decision", approval_id, approved }], true);
    } finally {
      if (entry.approved !== undefined) this.#waiting.get(approval_id)?.resolve();
    }
    return entry.turn_id;
  }

  async #ask_callback(approval: Approval): Promise<void> {
    const on_approval = this.#on_approval;
    if (!on_approval) return;
    let approved: boolean;
    try {
      approved = (await on_approval({ ...structuredClone(approval), session_id: this.#journal.id })) === true;
    } catch (cause) {
      throw new DowncityError("APPROVAL_DENIED", `on_approval failed, so the call did not run: ${message_of(cause)}`, {
        cause,
      });
    }
    // `respond` may have come first, or the turn may have ended.
    const undecided = this.#journal.state.approvals.get(approval.approval_id)?.approved === undefined;
    if (undecided && this.#waiting.has(approval.approval_id)) await this.answer(approval.approval_id, approved);
  }
}
