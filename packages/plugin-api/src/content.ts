import type { ContentResult } from "@downcity/workspace/protocol";

/**
 * Whether a tool's output is a list of texts and images.
 * @internal
 */
export function is_content(output: unknown): output is ContentResult {
  const { type, parts } = Object(output);
  return type === "content" && Array.isArray(parts) && parts.every(is_part);
}

function is_part(part: unknown): boolean {
  const { type, text, data, media_type } = Object(part);
  if (type === "text") return typeof text === "string";
  return type === "image" && typeof data === "string" && typeof media_type === "string";
}
