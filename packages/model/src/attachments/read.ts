import type { ImagePart, Message } from "@downcity/plugin-api";
import { attachment_info } from "@downcity/support";
import { attachments_of, type Conversation, exchanges_at } from "../history/conversation.ts";
import { attachment_name } from "./name.ts";

/** The images that `read_result` gives back: those of a call or of a step, or the one that a note names. */
export async function images_to_read(
  history: Conversation,
  { call_id, step }: { call_id?: unknown; step?: unknown },
  store: { read(id: string): Promise<unknown> },
): Promise<ImagePart[]> {
  const { messages } = history;
  const images_of = (message?: Message) =>
    message ? attachments_of(history, message).filter(({ media_type }) => media_type.startsWith("image/")) : [];
  const result = messages.findLast((message) => message.role === "tool" && message.call_id === call_id);
  const index = Number(step ?? -1);
  const find = () => {
    if (result) return images_of(result);
    if (messages[index]?.role === "assistant")
      return [messages[index], ...exchanges_at(messages, index).map((each) => each.result)].flatMap(images_of);
    return messages.flatMap(images_of).findLast(({ data }) => attachment_name(data) === call_id) ?? [];
  };
  return Array.fromAsync([find()].flat(), async ({ data, media_type }) => {
    const { id } = attachment_info(data);
    return { type: "image" as const, data: id ? String(await store.read(id)) : data, media_type };
  });
}
