import { type ImagePart, is_content } from "@downcity/plugin-api";
import { is_object } from "@downcity/workspace/checks";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { error_info } from "../terminal/execute.ts";

export interface ResultLimits {
  /** The text of one result. It goes into the window of the client's model. */
  maxResultBytes: number;
  /** The images of one result, as base64. Clients drop a connection over a message that they find too long. */
  maxImageBytes: number;
}

export function to_result(output: unknown, limits: ResultLimits): CallToolResult {
  if (is_content(output)) {
    const text = output.parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
    const bounded = bound(text, limits.maxResultBytes);
    // Text that has to be cut is cut as a whole, and comes first.
    const parts = bounded === text ? output.parts : [text_block(bounded), ...output.parts.filter(is_image)];
    let room = limits.maxImageBytes;
    const content = parts.map((part): ContentBlock => {
      if (!is_image(part)) return text_block(part.text);
      const { data, media_type } = part;
      if (data.length > room)
        return text_block(`[An image (${media_type}) is left out: it is over --max-image-bytes.]`);
      room -= data.length;
      return { type: "image", data, mimeType: media_type };
    });
    return { content };
  }
  const text = typeof output === "string" ? output : JSON.stringify(output ?? null);
  const bounded = bound(text, limits.maxResultBytes);
  return {
    content: [text_block(bounded)],
    ...(is_object(output) && bounded === text && { structuredContent: output }),
  };
}

export function error_result(error: unknown, limits: ResultLimits): CallToolResult {
  const { code, message } = error_info(error);
  return { isError: true, content: [text_block(`${bound(message, limits.maxResultBytes)} (${code})`)] };
}

const text_block = (text: string) => ({ type: "text" as const, text });
const is_image = (part: { type: string }): part is ImagePart => part.type === "image";

/** Keeps both ends: a command's failure is at the end of its output. */
function bound(text: string, max_bytes: number): string {
  if (Buffer.byteLength(text) <= max_bytes) return text;
  const bytes = Buffer.from(text);
  const head_bytes = Math.floor(max_bytes * 0.7);
  const head = bytes.toString("utf8", 0, head_bytes).replace(/\uFFFD$/, "");
  const tail = bytes.toString("utf8", bytes.length - (max_bytes - head_bytes)).replace(/^\uFFFD+/, "");
  const advice = "The call ran in full. To see more, ask for a smaller part, or send a command's output to a file.";
  return `${head}\n[${bytes.length - max_bytes} of ${bytes.length} bytes are cut here. ${advice}]\n${tail}`;
}
