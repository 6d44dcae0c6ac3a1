import type { GroupMessage } from "@downcity/agent";
import { type Message, split_note } from "@downcity/plugin-api";
import { style } from "../terminal/output.ts";
import { counted, plain, safe_json } from "../terminal/text.ts";
import { output_text } from "./results.ts";

const PROMPT_LINES = 20;

/** What the user sent, as the chat shows it. */
export function describe_prompt(text: string): string[] {
  const { words, note } = split_note(text);
  const lines = plain(words).split("\n");
  const rows = lines
    .slice(0, PROMPT_LINES)
    .map((line, at) => `${at === 0 ? style("cyan", "›") : " "} ${style("bold", line)}`);
  const more =
    lines.length > PROMPT_LINES ? [style("dim", `  … ${counted(lines.length - PROMPT_LINES, "more line")}`)] : [];
  return ["", ...rows, ...more, ...(note ? [style("dim", `  With a note: ${note.tag}`)] : [])];
}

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
    return "media_type" in part ? attachment_text(part) : [];
  });
  return parts.join("\n");
}

export function attachment_text({ media_type, name }: { media_type: string; name?: string }): string {
  return name ? `[${media_type}: ${name}]` : `[${media_type}]`;
}
