// What to leave out of a history that a provider has refused. Only earlier turns are touched.
import { type AssistantPart, type FilePart, type ImagePart, type Message, TEXT_MEDIA } from "@downcity/plugin-api";
import { attachment_name } from "../attachments/name.ts";
import type { LanguageModel } from "../model.ts";
import { attachments_of, type Conversation, first_whole, type HistoryFallback } from "./conversation.ts";

type Attachment = ImagePart | FilePart;

interface Turns extends Conversation {
  readonly turn: { readonly first_message: number } | undefined;
  readonly results: ReadonlyMap<string, { readonly stop_reason: string }>;
}

export const AS_STORED: HistoryFallback = { before: 0, withheld: [] };
/** Each costs a request. */
const MAX_TRIED_ALONE = 6;

/**
 * The fallbacks to try in place of `base`, those that lose least first. Providers do not say which part they refuse, so
 * the attachments that this model has never accepted are left out one by one, and then together.
 */
export function fallbacks_after(base: HistoryFallback, history: Turns, model: LanguageModel): HistoryFallback[] {
  const { messages, compaction, results } = history;
  const end = history.turn?.first_message ?? 0;
  const from = (start: number) => Math.max(start, compaction?.before ?? 0);
  const last_reply = (is_wanted: (by: { provider: string; id: string }) => boolean) =>
    messages.findLastIndex((message) => message.role === "assistant" && is_wanted(message.model));
  const accepted = last_reply(({ provider, id }) => provider === model.provider && id === model.modelId);
  const suspects = sent(history, base, accepted + 1, end).reverse();
  const files = suspects.filter(({ media_type }) => !media_type.startsWith("image/"));
  const alone = [...new Set([...files, ...suspects])].slice(0, MAX_TRIED_ALONE).map((part) => [part]);
  const together = [files, suspects.length > files.length ? suspects : []].filter(({ length }) => length > 1);
  const fallbacks: HistoryFallback[] = [...alone, ...together].map((parts) => {
    const names = [...(base.refused?.names ?? []), ...parts.map(({ data }) => attachment_name(data))];
    return { ...base, refused: { names, before: end } };
  });

  // What a failed turn added, and no model has answered since.
  const failed = messages
    .slice(from(last_reply(() => true) + 1), end)
    .filter(({ id, turn_id }) => results.get(turn_id)?.stop_reason === "error" && !base.withheld.includes(id));
  const withheld = [...base.withheld, ...failed.map(({ id }) => id)];
  const levels = [base];
  if (messages.slice(from(base.before), end).some(has_signature))
    levels.push({ ...base, before: end, attachments_before: base.attachments_before ?? base.before });
  if (sent(history, base, 0, end).length > 0) levels.push({ ...base, before: end, attachments_before: end });
  const both = levels.flatMap((level) => (failed.length > 0 ? [level, { ...level, withheld }] : [level]));
  return [...fallbacks, ...both.slice(1)];
}

/** Whether the message at `index` goes without this attachment. */
export function leaves_out(fallback: HistoryFallback, index: number, { data }: Attachment): boolean {
  const { before, attachments_before = before, refused } = fallback;
  return (
    index < attachments_before || (index < (refused?.before ?? 0) && !!refused?.names.includes(attachment_name(data)))
  );
}

/** Whether a request holds an image or a file. A summary of the text would hardly make it smaller. */
export function sends_attachments(history: Conversation, fallback: HistoryFallback): boolean {
  return sent(history, fallback).length > 0;
}

/** Tells the user, in Markdown, which attachments the model no longer gets. Undefined if there are none. */
export function left_out_notice(history: Conversation, earlier: HistoryFallback, now: HistoryFallback) {
  const kept = new Set(sent(history, now));
  const gone = sent(history, earlier).filter((part) => !kept.has(part));
  if (gone.length === 0) return undefined;
  const code = (part: Attachment) => `\`${((part as FilePart).name || part.media_type).replace(/[`\p{Cc}]/gu, " ")}\``;
  const names = gone.slice(0, 10).map(code).join(", ") + (gone.length > 10 ? `, and ${gone.length - 10} more` : "");
  return `The provider refused the request, so this model no longer gets: ${names}.`;
}

/** The attachments that a request holds of these messages. A text file goes as text, and is not among them. */
function sent(history: Conversation, fallback: HistoryFallback, start = 0, end = history.messages.length) {
  const parts: Attachment[] = [];
  const cleared = first_whole(history);
  const carried = history.clearings.at(-1)?.carried ?? [];
  for (let index = Math.max(start, history.compaction?.before ?? 0); index < end; index++) {
    const message = history.messages[index] as Message;
    const is_held =
      index >= cleared || message.role !== "tool" || history.facts_of(message)?.pinned || carried.includes(index);
    if (!is_held || fallback.withheld.includes(message.id)) continue;
    for (const part of attachments_of(history, message))
      if (!TEXT_MEDIA.test(part.media_type) && !leaves_out(fallback, index, part)) parts.push(part);
  }
  return parts;
}

function has_signature(message: Message): boolean {
  const is_plain = (part: AssistantPart) =>
    !part.metadata && (part.type === "text" || (part.type === "tool_call" && !part.provider_executed));
  return message.role === "assistant" && !message.content.every(is_plain);
}
