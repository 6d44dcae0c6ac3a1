// What front ends share when the user runs a tool from the message box, as with `@file`.
import type { ToolDisplay } from "@downcity/workspace/protocol";
import { is_content } from "./content.ts";
import type { FilePart, UserPart } from "./messages.ts";
import { text_to_base64 } from "./text.ts";
import type { ToolInfo } from "./tool-info.ts";

const MAX_MENTIONS = 20;

/**
 * The first different paths that a message names with `@`, each as a list of spellings. Of a path that ends a sentence,
 * the form without its punctuation comes second.
 * @internal
 */
export function mentions_in(text: string): string[][] {
  const found = new Map<string, string[]>();
  for (const [mention, quoted, bare = ""] of text.matchAll(/(?<=^|[\s(])@(?:"([^"\n]+)"|([^\s"]{1,1000}))/g)) {
    found.set(mention, quoted ? [quoted] : [...new Set([bare, bare.replace(/[.,;:!?)。，；：！？]+$/, "")])]);
    if (found.size === MAX_MENTIONS) break;
  }
  return [...found.values()];
}

/**
 * The Workspace's first tool of a kind, and its field that has this role.
 * @internal
 */
export function find_tool(tools: readonly ToolInfo[], kind: ToolDisplay["kind"], role: string) {
  const tool = tools.find(({ source, display }) => source === "workspace" && display?.kind === kind);
  const [field] = Object.entries(tool?.display?.fields ?? {}).find(([, each]) => each === role) ?? [];
  return tool && field ? { name: tool.name, field } : undefined;
}

/**
 * Text as a file part, so that it stays out of the session's title and a front end shows only its name.
 * @internal
 */
export function text_file(name: string, text: string): FilePart {
  return { type: "file", name, media_type: "text/plain", data: text_to_base64(text) };
}

/**
 * What a tool read of a file, as parts of a prompt.
 * @internal
 */
export function file_parts(path: string, output: unknown): UserPart[] {
  if (is_content(output)) return output.parts;
  return [text_file(path, typeof output === "string" ? output : JSON.stringify(output, null, 2))];
}
