import type { GroupMessage } from "@downcity/agent";
import type { Message } from "@downcity/plugin-api";
import { plain, safe_json } from "../terminal/text.ts";
import { output_text } from "./tools.ts";

/** A stored message in full. The indent keeps its text from imitating the heading of another. */
export function describe_message(message: Message | GroupMessage): string {
  const [sender, text] = "role" in message ? [message.role, message_text(message)] : [message.sender_id, message.text];
  return plain(`[${sender}] ${message.id}\n${text.trimEnd()}`).replaceAll("\n", "\n  ");
}

/** A message's text. Pass it through `plain` before it goes to a terminal. */
export function message_text(message: Message): string {
  if (message.role === "tool")
    return `${message.name}${message.error ? " failed" : ""}: ${output_text(message.output)}`;
  const parts = message.content.flatMap((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "tool_call") return `${part.name} ${safe_json(part.input)}`;
    return "media_type" in part ? `[${part.media_type}]` : [];
  });
  return parts.join("\n");
}
