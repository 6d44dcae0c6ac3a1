import { is_object } from "@downcity/workspace/checks";
import type { ContentResult, JsonValue } from "@downcity/workspace/protocol";

export function is_content(output: unknown): output is ContentResult {
  return is_object(output) && output.type === "content" && Array.isArray(output.parts) && output.parts.every(is_part);
}

function is_part(part: unknown): boolean {
  if (!is_object(part)) return false;
  if (part.type === "text") return typeof part.text === "string";
  return part.type === "image" && typeof part.data === "string" && typeof part.media_type === "string";
}

/** A result as the text that a model reads, less its images. */
export function output_text(output: JsonValue): string {
  if (typeof output === "string") return output;
  if (!is_content(output)) return JSON.stringify(output);
  return (output as ContentResult).parts.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
}
