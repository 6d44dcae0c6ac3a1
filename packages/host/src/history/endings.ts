import { NO_USAGE } from "@downcity/model";
import { type StopReason, type ToolCallPart, type TurnResult, text_of } from "@downcity/plugin-api";
import { error_info, unique_id } from "@downcity/support";
import { DowncityError, is_downcity_error, type JsonValue } from "@downcity/workspace/protocol";
import type { ResultRecord, SessionRecord } from "./records.ts";
import type { OpenCall, SessionState } from "./state.ts";

export interface Ending {
  stop_reason: StopReason;
  error?: DowncityError;
  /** The structured answer as the schema made it, and as the model wrote it. */
  output?: { value: unknown; json: JsonValue };
}

export const stopped = () => new DowncityError("TURN_STOPPED", "The turn was stopped.");
export const interrupted = () =>
  new DowncityError("TURN_INTERRUPTED", "The process that ran this turn ended before the turn did. Prompt again.");

/** The abort reason for a turn that ends in this process, but stays open in its log for the next one. */
export const suspended = () =>
  new DowncityError(
    "APPROVAL_PENDING",
    "The turn waits for the user. Open the session again, and answer its approvals and questions.",
  );
export const is_suspended = (signal: AbortSignal) => is_downcity_error(signal.reason, "APPROVAL_PENDING");

export function turn_result(state: SessionState, turn_id: string, { stop_reason, error, output }: Ending): TurnResult {
  const turn = state.last_turn?.id === turn_id ? state.last_turn : undefined;
  const text = text_of(turn?.reply?.message.content ?? []);
  const result = { turn_id, success: stop_reason === "done", text, stop_reason, usage: turn?.usage ?? NO_USAGE };
  return { ...result, ...(output && { output: output.value }), ...(error && { error }) };
}

export function stored_result(result: TurnResult): TurnResult {
  return result.error ? { ...result, error: error_info(result.error) } : result;
}

export function result_record(turn_id: string, call: ToolCallPart, output: JsonValue, error?: string): ResultRecord {
  const { call_id, name } = call;
  const message = { role: "tool" as const, id: unique_id(), turn_id, at: Date.now(), call_id, name, output };
  return { type: "result", message: error ? { ...message, error } : message };
}

/** The error that stands for the result of a call that never got its own. It passes on what the user had answered. */
export function cut_off(state: SessionState, { part, started }: OpenCall): DowncityError {
  if (!started) return new DowncityError("CALL_NOT_RUN", "This call did not run, because the turn ended first.");
  const advice = "It was not run again. Check whether it took effect before you repeat it.";
  let message = `This call was cut off, so its outcome is unknown. ${advice}`;
  for (const { request, answer } of state.requests.open.values()) {
    if (request.type !== "question" || request.asked_by !== part.call_id || answer?.type !== "answer") continue;
    message += `\nIt had asked the user: ${request.question.message}\nThe answer: ${JSON.stringify(answer.value) ?? "none"}`;
  }
  return new DowncityError("OUTCOME_UNKNOWN", message);
}

/** Results for open calls, by default for those that cannot outlive their process. */
export function close_calls(state: SessionState, calls: Iterable<OpenCall> = state.cut_off_calls()): ResultRecord[] {
  return [...calls].map((call) => {
    const { message, code } = cut_off(state, call);
    return result_record(state.turn?.id ?? "", call.part, message, code);
  });
}

export function deliveries(state: SessionState, turn_id: string): SessionRecord[] {
  const inputs = state.waiting.filter((input) => input.message.turn_id === turn_id);
  return inputs.map((input) => ({ type: "deliver", id: input.message.id }));
}

/** Ends the first unfinished turn, wherever it had got to: each call has a result, and each input is in the history. */
export function close_turn(state: SessionState, turn_id: string, ending: Ending): SessionRecord[] {
  const { text: _, ...result } = stored_result(turn_result(state, turn_id, ending));
  return [
    ...(state.turn ? [] : [{ type: "turn_start", turn_id } as const]),
    ...close_calls(state, state.calls.values()),
    ...deliveries(state, turn_id),
    { type: "turn_finish", result: ending.output ? { ...result, output: ending.output.json } : result },
  ];
}
