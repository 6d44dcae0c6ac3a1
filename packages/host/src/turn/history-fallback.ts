import { type HistoryFallback, is_content } from "@downcity/model";
import type { AssistantPart, Message } from "@downcity/plugin-api";
import type { SessionState } from "../history/state.ts";

export const AS_STORED: HistoryFallback = { before: 0, withheld: [] };

/**
 * What to leave out next from a history that the provider has refused. Only earlier turns are touched: first their
 * attachments and signatures, and then what a failed turn added and the provider never accepted.
 */
export function next_fallback(state: SessionState, tried: HistoryFallback): HistoryFallback | undefined {
  const turn_start = state.turn?.first_message ?? 0;
  const earlier = in_window(state, tried.before, turn_start);
  if (earlier.some((message) => has_attachment(state, message) || has_signature(message))) {
    return { before: turn_start, withheld: tried.withheld };
  }
  const unaccepted = in_window(state, state.messages.findLastIndex(({ role }) => role === "assistant") + 1, turn_start);
  const refused = unaccepted.filter(
    ({ id, turn_id }) => state.results.get(turn_id)?.stop_reason === "error" && !tried.withheld.includes(id),
  );
  if (refused.length > 0)
    return { before: tried.before, withheld: [...tried.withheld, ...refused.map(({ id }) => id)] };
}

/** Whether a request holds an image or a file. A summary of the text would hardly make it smaller. */
export function sends_attachments(state: SessionState, { before }: HistoryFallback): boolean {
  return in_window(state, before, state.messages.length).some((message) => has_attachment(state, message));
}

function in_window(state: SessionState, from: number, to: number): Message[] {
  return state.messages.slice(Math.max(from, state.compaction?.before ?? 0), to);
}

function has_attachment(state: SessionState, message: Message): boolean {
  if (message.role === "tool") return is_content(state.shown(message));
  return message.content.some(({ type }) => type === "image" || type === "file");
}

function has_signature(message: Message): boolean {
  const is_plain = (part: AssistantPart) =>
    !part.metadata && (part.type === "text" || (part.type === "tool_call" && !part.provider_executed));
  return message.role === "assistant" && !message.content.every(is_plain);
}
