import { attachment_info } from "@downcity/support";

/** Names an attachment by its `data`, which is base64 or a reference. */
export function attachment_name(data: string): string {
  const text = attachment_info(data).id ?? data;
  let [low, high] = [0x811c9dc5, text.length];
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(high ^ (high >>> 15), 0x2c1b3c6d) + low;
  }
  return `attachment_${(low >>> 0).toString(36)}${(high >>> 0).toString(36)}`;
}
