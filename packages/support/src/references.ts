import { image_info } from "./images.ts";

/** What is known of an attachment without loading it. */
export interface AttachmentInfo {
  /** Set if its data lies beside the log. */
  id?: string;
  /** Of its base64. */
  length: number;
  /** Its longer side in pixels, or 0 if it is no image that we know. */
  side: number;
}

const REFERENCE = /^blob:([0-9a-f]+):(\d+):(\d+)$/;

/** Takes an attachment's `data`: base64, or a reference. */
export function attachment_info(data: string): AttachmentInfo {
  const [, id, length, side] = REFERENCE.exec(data) ?? [];
  if (id) return { id, length: Number(length), side: Number(side) };
  const { width = 0, height = 0 } = image_info(data) ?? {};
  return { length: data.length, side: Math.max(width, height) };
}

/** What stands in an attachment's `data` once that is stored under `id`. It is never valid base64. */
export function reference_to(id: string, data: string): string {
  return `blob:${id}:${data.length}:${attachment_info(data).side}`;
}
