// What each record of a group session must hold to be imported.

import { error, file, header, image, in_any_log } from "@downcity/host/shapes";
import type { FilePart, ImagePart, Metadata } from "@downcity/plugin-api";
import { any_object, by_type, list, number, object, one_of, optional, text } from "@downcity/support/shapes";
import type { Dispatch, DispatchDecision, GroupMessage } from "../types.ts";
import type { ChatRecord, MemberLog } from "./records.ts";

const chat_message = object<GroupMessage>({
  id: text,
  sender_type: one_of("user", "agent", "system"),
  sender_id: text,
  text,
  at: number,
  attachments: optional(list<readonly (ImagePart | FilePart)[]>(by_type({ image, file }))),
  partial: () => {},
  metadata: optional(any_object<Metadata>()),
  dispatch_id: optional(text),
  turn_id: optional(text),
  reason: optional(one_of("member_failed", "dispatch_failed", "max_rounds", "repeated_content", "stopped")),
  agent_id: optional(text),
  error: optional(error),
});
const dispatch = object<Dispatch>({
  id: text,
  status: one_of("completed", "superseded", "stopped", "limited", "failed"),
  trigger: one_of("user", "auto"),
  member_ids: list(text),
  pending_message_ids: list(text),
  after_message_id: text,
  at: number,
  // A custom strategy may give reasons of any form.
  decision: optional(object<DispatchDecision>({ member_ids: list(text), member_decisions: () => {} })),
  error: optional(error),
});

export const CHAT_RECORD = by_type<ChatRecord | MemberLog>({
  ...in_any_log,
  group_session: { ...header, workspace_id: text },
  input: { message: chat_message },
  dispatch: { dispatch, messages: list(chat_message) },
  round: { messages: list(chat_message) },
  command: { agent_id: text },
  stop: { dispatch: optional(dispatch), messages: list(chat_message) },
  member: { agent_id: text, records: list(text) },
});
