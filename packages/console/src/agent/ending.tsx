import type { SessionView, TurnResult } from "@downcity/agent/client";
import { report } from "../state/errors.ts";
import { Button, Notice } from "../ui/parts.tsx";

const WHY: Partial<Record<TurnResult["stop_reason"], string>> = {
  limit: "The turn reached a limit.",
  length: "The reply was cut off at the model's output limit.",
  refusal: "The model declined to answer.",
  error: "The turn failed.",
};

interface EndingProps {
  view: SessionView;
  resume(): Promise<unknown>;
  carry_on(): Promise<unknown>;
}

/** Says so when the last turn did not simply finish, and offers the way on. */
export function Ending({ view: { status, result, approvals, questions }, resume, carry_on }: EndingProps) {
  if (status === "paused" && approvals.length + questions.length === 0) {
    return (
      <Notice tone="warning" actions={<Button onClick={() => resume().catch(report)}>Resume</Button>}>
        This turn was interrupted before it finished.
      </Notice>
    );
  }
  if (!result || result.success) return null;
  if (result.stop_reason === "stopped") return <p className="aside">Stopped</p>;
  const action = result.stop_reason !== "refusal" && <Button onClick={() => carry_on().catch(report)}>Continue</Button>;
  return (
    <Notice tone={result.stop_reason === "error" ? "danger" : "warning"} error={result.error} actions={action}>
      {WHY[result.stop_reason]}
    </Notice>
  );
}
