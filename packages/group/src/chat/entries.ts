import { read_prompt } from "@downcity/host/session";
import { invalid_option } from "@downcity/workspace/checks";
import type { ChatContext } from "../context.ts";
import type { Dispatch, GroupMessage, GroupPromptOptions } from "../types.ts";
import type { ChatState } from "./state.ts";

export function new_message(fields: Omit<GroupMessage, "id" | "at">, id: string = crypto.randomUUID()): GroupMessage {
  return { id, at: Date.now(), ...fields };
}

/** Checks a prompt, and masks its secrets. */
export function user_message(options: GroupPromptOptions, context: ChatContext): GroupMessage {
  const { id, content, metadata, replaces } = read_prompt(options, context);
  if (replaces !== undefined) throw invalid_option("replaces", "left out in a group chat", replaces);
  const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
  const attachments = content.filter((part) => part.type !== "text");
  const more = { ...(attachments[0] && { attachments }), ...(metadata && { metadata }) };
  return new_message({ sender_type: "user", sender_id: "user", text, ...more }, id);
}

export function notice(text: string, details: Partial<GroupMessage> & Pick<GroupMessage, "reason">): GroupMessage {
  return new_message({ sender_type: "system", sender_id: "system", text, ...details });
}

/** A dispatch on what is pending now. It starts nobody until it is given another outcome. */
export function new_dispatch(state: ChatState, status: Dispatch["status"]): Dispatch {
  return {
    id: crypto.randomUUID(),
    at: Date.now(),
    status,
    trigger: state.trigger,
    member_ids: [],
    pending_message_ids: state.pending.map((message) => message.id),
    after_message_id: state.messages.at(-1)?.id ?? "",
  };
}
