import { title_of } from "@downcity/records";
import { DowncityError } from "@downcity/workspace/protocol";
import { close_turn, stopped } from "./endings.ts";
import type { SessionRecord } from "./records.ts";
import { SessionState } from "./state.ts";

/** Records that belong to one session's own life, and not to the history that a fork inherits. */
const NOT_INHERITED = new Set([
  "session",
  "format",
  "moved",
  "handover",
  "takeover",
  "approval",
  "decision",
  "question",
  "answer",
  "withdrawn",
  "child",
  "handled",
]);

const CONVERSATION = new Set(["deliver", "correction", "continue", "reply", "turn_finish"]);

/** The history up to a message, with the rest of that message's step, and with nothing left to run. */
export function inherited_records(records: readonly SessionRecord[], message_id?: string): SessionRecord[] {
  const source = new SessionState();
  let end = 0;
  let found = false;
  for (const record of records) {
    if (found && source.calls.size === 0) break;
    source.apply(record);
    found ||= message_id !== undefined && source.messages.at(-1)?.id === message_id;
    end++;
  }
  if (message_id !== undefined && !found) {
    throw new DowncityError("MESSAGE_NOT_FOUND", `The session has no message "${message_id}". See session.messages().`);
  }
  const undelivered = new Set<SessionRecord>(source.waiting);
  const kept = records.slice(0, end).filter((record) => !NOT_INHERITED.has(record.type) && !undelivered.has(record));
  if (source.title) kept.push({ type: "set", title: title_of(`Fork of ${source.title}`) });
  if (!source.turn) return kept;
  const next = records.slice(end).find(({ type }) => CONVERSATION.has(type));
  if (next?.type === "turn_finish") return [...kept, next];
  source.waiting.length = 0;
  return [...kept, ...close_turn(source, source.turn.id, { stop_reason: "stopped", error: stopped() })];
}
