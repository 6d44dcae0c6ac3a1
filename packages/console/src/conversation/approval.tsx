import type { Approval } from "@downcity/agent/client";
import { ShieldQuestionMark } from "lucide-react";
import type { MouseEvent } from "react";
import { useAction } from "../state/errors.ts";
import { Input } from "../tools/panels.tsx";
import { Button, Notice } from "../ui/parts.tsx";

interface ApprovalProps {
  approval: Approval;
  /** The name of the Agent that asks. */
  asker: string;
  respond(answer: { approval_id: string; approved: boolean }): Promise<unknown>;
}

/** It never takes the focus, so a key meant for the message box cannot approve anything. */
export function ApprovalCard({ approval: { approval_id, name, input, reason }, asker, respond }: ApprovalProps) {
  const { busy, error, run } = useAction();
  // The next approval can appear under the pointer in time for the second half of a double click.
  const answer = (approved: boolean) => (click: MouseEvent) =>
    click.detail < 2 && run(() => respond({ approval_id, approved }));
  return (
    <section className="approval" aria-label={`Approval for ${name}`}>
      <p className="approval-head">
        <ShieldQuestionMark />
        <span>
          <b>{asker}</b> asks to run <code>{name}</code>
        </span>
      </p>
      {reason && <p>{reason}</p>}
      <Input input={input} />
      <Notice error={error} />
      <div className="actions">
        <Button aria-busy={busy} onClick={answer(false)}>
          Deny
        </Button>
        <Button aria-busy={busy} look="primary" onClick={answer(true)}>
          Approve
        </Button>
      </div>
    </section>
  );
}
