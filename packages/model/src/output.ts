import { is_content } from "@downcity/plugin-api";
import type { ContentResult, JsonValue } from "@downcity/workspace/protocol";

/** A result as the text that a model reads, less its images. */
export function output_text(output: JsonValue): string {
  if (typeof output === "string") return output;
  if (!is_content(output)) return JSON.stringify(output);
  return (output as ContentResult).parts.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
}
