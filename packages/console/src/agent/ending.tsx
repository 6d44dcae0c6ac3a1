import { type Ending, type SessionView, why_stopped } from "@downcity/agent/client";
import { report } from "../state/errors.ts";
import { Button, Notice, single_click } from "../ui/parts.tsx";

const WHY: Partial<Record<Ending["stop_reason"], string>> = {
  stopped: "Stopped",
  limit: "The turn reached a limit.",
  length: "The reply was cut off at the model's output limit.",
  refusal: "The model declined to answer.",
  error: "The turn failed.",
};

/** The line that stays under a turn that did not succeed. */
export function EndingMark({ ending: { stop_reason, error } }: { ending: Ending }) {
  const tone = stop_reason === "stopped" ? undefined : stop_reason === "error" ? "danger" : "warning";
  return (
    <p className="aside" data-tone={tone}>
      {tone ? `${WHY[stop_reason]} ${error?.message ?? ""}` : (why_stopped(error) ?? WHY.stopped)}
    </p>
  );
}

interface LastEndingProps {
  view: SessionView;
  resume(): Promise<unknown>;
  prompt(prompt: { id: string; query: string }): Promise<unknown>;
}

/** Says so when the last turn did not simply finish, and offers the way on. */
export function LastEnding({ view: { status, result, approvals, questions }, resume, prompt }: LastEndingProps) {
  if (status === "paused" && approvals.length + questions.length === 0) {
    return (
      <Notice tone="warning" actions={<Button onClick={() => resume().catch(report)}>Resume</Button>}>
        This turn was interrupted before it finished.
      </Notice>
    );
  }
  if (!result || result.success) return null;
  if (result.stop_reason === "stopped") return <EndingMark ending={result} />;
  // With this id it is sent once, however many clicks and tabs ask for it.
  const carry_on = () => prompt({ id: `continue-${result.turn_id}`, query: "Continue." }).catch(report);
  const action = result.stop_reason !== "refusal" && <Button onClick={single_click(carry_on)}>Continue</Button>;
  return (
    <Notice tone={result.stop_reason === "error" ? "danger" : "warning"} error={result.error} actions={action}>
      {WHY[result.stop_reason]}
    </Notice>
  );
}
