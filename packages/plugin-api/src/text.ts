import type { ToolDisplay } from "@downcity/workspace/protocol";
import type { AssistantPart, UserPart } from "./messages.ts";

/** The text of a query, or of a message's `content`. */
export function text_of(content: string | readonly (UserPart | AssistantPart)[]): string {
  if (typeof content === "string") return content;
  let text = "";
  for (const part of content) if (part.type === "text") text += part.text;
  return text;
}

/**
 * The media types of files that a model is sent as text.
 * @internal
 */
export const TEXT_MEDIA = /^text\/|^application\/(.*\+)?(json|xml|yaml)/;

/** A query with each of its texts changed, those of attached text files and their names included. */
export function map_text(query: string | readonly UserPart[], change: (text: string) => string): string | UserPart[] {
  if (typeof query === "string") return change(query);
  return query.map((part) => {
    if (part.type === "text") return { type: "text", text: change(part.text) };
    const named = part.type === "file" && part.name ? { ...part, name: change(part.name) } : part;
    if (!TEXT_MEDIA.test(part.media_type)) return named;
    const text = base64_to_text(part.data);
    const changed = change(text);
    return changed === text ? named : { ...named, data: text_to_base64(changed) };
  });
}

/** Backticks for a Markdown code block that nothing in the text can close. With a `least` of 1, they suit inline code. */
export function fence_for(text: string, least = 3): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

/** What a call is about, by its tool's `display`. Undefined if that gives no title. */
export function title_of_call(display: ToolDisplay | undefined, input: unknown): string | undefined {
  const field = (_: string, key: string) => {
    const value: unknown = Object.hasOwn(Object(input), key) ? Object(input)[key] : undefined;
    return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  };
  return display?.title?.replace(/\{(\w+)\}/g, field).trim();
}

/** @internal */
export function to_base64(bytes: Uint8Array): string {
  if (globalThis.Buffer) return Buffer.from(bytes).toString("base64");
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

/** @internal */
export function text_to_base64(text: string): string {
  return to_base64(new TextEncoder().encode(text));
}

/** @internal */
export function base64_to_text(data: string, options?: { fatal: boolean }): string {
  const bytes = globalThis.Buffer?.from(data, "base64") ?? Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
  return new TextDecoder("utf-8", options).decode(bytes);
}

/**
 * A plugin adds a note for the model to the end of a prompt, after a blank line and between tags that have a line each.
 * This parts the user's own `words` from such a note.
 */
export function split_note(text: string): { words: string; note?: { tag: string; text: string } } {
  const [closing = "", tag] = /\n<\/([\w-]{1,64})>$/.exec(text) ?? [];
  const opening = `\n\n<${tag}>\n`;
  const at = text.lastIndexOf(opening);
  if (!tag || at < 0) return { words: text };
  return { words: text.slice(0, at), note: { tag, text: text.slice(at + opening.length, -closing.length) } };
}

/** The reason for a turn's `stop_reason` of `stopped`, if a plugin gave one. A user who stopped it needs none. */
export function why_stopped(error: { message: string } | undefined): string | undefined {
  return error?.message.startsWith('Plugin "') ? error.message : undefined;
}
