// The attachments in a prompt of either provider spec: finding them, replacing them and moving them.
import type { LanguageModelV4Message } from "@ai-sdk/provider";

export interface PromptPart {
  type: string;
  text?: string;
  data?: string | { type: "data"; data: string };
  mediaType?: string;
  toolCallId?: string;
  output?: { type: string; value: PromptPart[] };
}

const parts_of = ({ role, content }: LanguageModelV4Message) => (role === "system" ? [] : (content as PromptPart[]));
const parts_in = ({ output }: PromptPart) => (output?.type === "content" ? output.value : undefined);
const is_attachment = (part: PromptPart) => part.mediaType !== undefined;
export const holds_attachment = (message: LanguageModelV4Message) =>
  parts_of(message).some((part) => is_attachment(part) || parts_in(part)?.some(is_attachment));

export const data_of = ({ data = "" }: PromptPart): string => (typeof data === "string" ? data : data.data);
export const text_part = (text: string): PromptPart => ({ type: "text", text });

export function with_data(part: PromptPart, data: string, mediaType = part.mediaType): PromptPart {
  return { ...part, mediaType, data: typeof part.data === "string" ? data : { type: "data", data } };
}

export function attachments_in(message: LanguageModelV4Message): PromptPart[] {
  return parts_of(message)
    .flatMap((part) => parts_in(part) ?? part)
    .filter(is_attachment);
}

export function replace_attachments(message: LanguageModelV4Message, by: (part: PromptPart) => PromptPart) {
  const replace = (part: PromptPart): PromptPart => {
    const value = parts_in(part)?.map(replace);
    if (value) return { ...part, output: { type: "content", value } };
    return is_attachment(part) ? by(part) : { ...part };
  };
  return { ...message, content: parts_of(message).map(replace) } as LanguageModelV4Message;
}

/** A message of results as plain text, followed by its images as the user's. */
export function move_images(message: LanguageModelV4Message, needs_reply = false) {
  const images: PromptPart[] = [];
  const content = parts_of(message).map((result) => {
    const texts = parts_in(result)?.map((part) => {
      if (!is_attachment(part)) return part.text;
      images.push(text_part(`An image from the result of call ${result.toolCallId}:`), { ...part, type: "file" });
      return "[An image, which follows the results.]";
    });
    return texts ? { ...result, output: { type: "text", value: texts.join("\n") } } : result;
  });
  const reply = { role: "assistant", content: [text_part("I will look at the images.")] };
  const after = [...(needs_reply ? [reply] : []), { role: "user", content: images }];
  return [{ ...message, content }, ...(images.length > 0 ? after : [])] as LanguageModelV4Message[];
}
