import { isDeepStrictEqual } from "node:util";
import { type ContentResult, DowncityError, plain_text } from "@downcity/plugin-api";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";

type Part = ContentResult["parts"][number];

/** Providers refuse a request that holds any other kind of image, and would go on refusing that session. */
const IMAGE_TYPES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);

/** An MCP result as an action's: a throw, images, JSON or text. */
export function to_output({ content, structuredContent: data, isError }: CallToolResult): unknown {
  const parts = content.map(to_part);
  const texts = parts.filter((part) => part.type === "text").map((part) => part.text);

  if (isError) {
    const reason = texts.join("\n") || JSON.stringify(data) || "The MCP server gave no reason for the failure.";
    throw new DowncityError("MCP_TOOL_FAILED", reason);
  }
  if (texts.length < parts.length) return { type: "content", parts } satisfies ContentResult;
  if (data === undefined) return texts.join("\n");

  const extra = texts.filter((text) => !repeats(text, data));
  return extra.length > 0 ? { text: extra.join("\n"), data } : data;
}

/** Structured content stays JSON, whose types the server's other tools may expect, unless its text would be escaped. */
export function for_model(output: unknown): string | undefined {
  const is_data = typeof output === "object" && Object(output).type !== "content";
  return is_data && JSON.stringify(output).includes("\\") ? plain_text(output) : undefined;
}

export function to_part(block: ContentBlock): Part {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text };
    case "image":
    case "audio":
      return binary_part(block.data, block.mimeType);
    case "resource_link":
      return { type: "text", text: `[${block.name}](${block.uri}) ${block.description ?? ""}`.trim() };
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return { type: "text", text: `${resource.uri}:\n${resource.text}` };
      return binary_part(resource.blob, resource.mimeType);
    }
  }
}

function binary_part(data: string, media_type = "application/octet-stream"): Part {
  if (IMAGE_TYPES.has(media_type)) return { type: "image", data, media_type };
  if (media_type.startsWith("text/")) return { type: "text", text: Buffer.from(data, "base64").toString() };
  return { type: "text", text: `[${Buffer.byteLength(data, "base64")} bytes of ${media_type}, which cannot be shown]` };
}

/** Servers repeat structured content as text, for older clients. The model should not pay for it twice. */
function repeats(text: string, data: unknown): boolean {
  if (Object.values(Object(data)).includes(text)) return true;
  try {
    return isDeepStrictEqual(JSON.parse(text), data);
  } catch {
    return false;
  }
}
