// A model that makes one failing call again and again is told so, and then stopped.
import type { Message, ToolMessage } from "@downcity/plugin-api";
import { DowncityError, type JsonValue } from "@downcity/workspace/protocol";
import { output_text } from "./output.ts";

const TOLD_AT = 3;
const STOPPED_AT = 5;

/** Whether a call of this tool can make another call go differently. */
type CanChange = (name: string) => boolean;

/** What the model is shown of a new result, if that is to be more than `shown`. */
export function warn_of_repeats(
  messages: readonly Message[],
  result: ToolMessage,
  shown: JsonValue,
  can_change: CanChange,
): string | undefined {
  const times = times_failed(messages, result, can_change);
  if (times < TOLD_AT) return undefined;
  const advice = `Try another way, or tell the user what is wrong. At ${STOPPED_AT} times the turn is stopped.`;
  return `${output_text(shown)}\n[This same call has now failed ${times} times. ${advice}]`;
}

/** Throws if a call of the step that has just ended has failed too often. */
export function check_repeats(messages: readonly Message[], can_change: CanChange): void {
  for (const result of messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1)) {
    if (result.role !== "tool" || times_failed(messages, result, can_change) < STOPPED_AT) continue;
    const fault = `The model made the same failing call of ${result.name} ${STOPPED_AT} times, so the turn was stopped.`;
    throw new DowncityError("LIMIT_REACHED", `${fault} Remove the cause, or prompt it to try another way.`);
  }
}

/**
 * In how many steps the call has failed in this way. `result` belongs to the last reply. The count starts again when the
 * user speaks, or a call succeeds that can change something.
 */
function times_failed(messages: readonly Message[], result: ToolMessage, can_change: CanChange): number {
  const failure = failure_of(result);
  if (failure === undefined) return 0;
  const alike = new Set([result.call_id]);
  let input: string | undefined;
  let times = 0;
  for (let index = messages.length - 1; index >= 0; index--) {
    const message = messages[index] as Message;
    if (message.role === "user") break;
    if (message.role === "tool") {
      const other = failure_of(message);
      if (other === undefined && can_change(message.name)) break;
      if (other === failure && message.name === result.name) alike.add(message.call_id);
      continue;
    }
    const calls = message.content.filter((part) => part.type === "tool_call").filter((call) => alike.has(call.call_id));
    const inputs = calls.map((call) => call.malformed ?? JSON.stringify(call.input));
    input ??= inputs[calls.findIndex((call) => call.call_id === result.call_id)] ?? "";
    if (inputs.includes(input)) times++;
  }
  return times;
}

/** An error is known by its code, as its text may hold a time or an id. A command fails with a result, not an error. */
function failure_of({ error, output }: ToolMessage): string | undefined {
  return error ?? (Object(output).exit_code ? JSON.stringify(output) : undefined);
}
