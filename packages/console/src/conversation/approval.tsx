import type { Approval, ApprovalAnswer } from "@downcity/agent/client";
import { ShieldQuestionMark } from "lucide-react";
import { useCallback, useState } from "react";
import { useAction } from "../state/errors.ts";
import { useDisplay } from "../tools/displays.ts";
import { Input } from "../tools/panels.tsx";
import { revealed } from "../ui/format.ts";
import { Button, Notice, single_click } from "../ui/parts.tsx";

interface ApprovalProps {
  approval: Approval;
  /** The name of the Agent or the child session that asks. */
  asker: string;
  respond(answer: ApprovalAnswer): Promise<unknown>;
}

/** It never takes the focus, so a key meant for the message box cannot approve anything. */
export function ApprovalCard({ approval, asker, respond }: ApprovalProps) {
  const { approval_id, name, input, reason, always_allows } = approval;
  const { busy, error, run } = useAction();
  const [why, set_why] = useState("");
  const [is_cut, set_cut] = useState(false);
  const watch_end = useCallback((end: HTMLElement | null) => {
    const observer = new IntersectionObserver((entries) => set_cut(!entries.at(-1)?.isIntersecting));
    if (end) observer.observe(end);
    return () => observer.disconnect();
  }, []);
  const approve = () => run(() => respond({ approval_id, approved: true }));
  const approve_always = () => run(() => respond({ approval_id, approved: true, always: true }));
  const deny = () => run(() => respond({ approval_id, approved: false, reason: why.trim() || undefined }));
  return (
    <section className="request" data-tone="warning" aria-label={`Approval for ${name}`}>
      <p className="request-head">
        <ShieldQuestionMark />
        <span>
          <b>{asker}</b> asks to run <code>{name}</code>
        </span>
        {is_cut && <small>Scroll to read all of it</small>}
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div className="request-body" tabIndex={0}>
        {reason && <p>{reason}</p>}
        <Input input={input} display={useDisplay(name)} />
        {always_allows && (
          <p>
            “Always” allows <code>{revealed(always_allows)}</code>
          </p>
        )}
        <div ref={watch_end} className="end" />
      </div>
      <Notice error={error} />
      <form
        className="actions field"
        onSubmit={(event) => {
          event.preventDefault();
          void deny();
        }}
      >
        <input
          aria-label="Reason to deny (optional)"
          placeholder="Reason to deny (optional)"
          dir="auto"
          value={why}
          onChange={(event) => set_why(event.target.value)}
        />
        <Button aria-busy={busy} onClick={single_click(deny)}>
          Deny
        </Button>
        {always_allows && (
          <Button aria-busy={busy} onClick={single_click(approve_always)}>
            Always
          </Button>
        )}
        <Button aria-busy={busy} look="primary" onClick={single_click(approve)}>
          Approve
        </Button>
      </form>
    </section>
  );
}
