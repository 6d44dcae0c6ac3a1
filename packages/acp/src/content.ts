import { fileURLToPath } from "node:url";
import type { ContentBlock, EmbeddedResource } from "@agentclientprotocol/sdk";
import { TEXT_MEDIA, type UserPart } from "@downcity/plugin-api";
import { invalid_option } from "@downcity/workspace/checks";
import { path_within } from "./paths.ts";

const RESOURCE = /^<resource uri="([^"\n]*)">\n(.*)\n<\/resource>$/s;

/** A block of a client's prompt, as a part of a query. */
export function to_part(block: ContentBlock, root: string): UserPart {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text };
    case "image":
      return { type: "image", data: block.data, media_type: block.mimeType };
    case "resource":
      return resource_part(block.resource);
    case "resource_link":
      // It is never opened here. The model reads it with its tools, under their guards.
      return { type: "text", text: `[${block.name}](${project_path(block.uri, root) ?? block.uri})` };
    default:
      throw invalid_option("prompt", "text, images and resources", block.type);
  }
}

/** A stored part, as the block that it came from. */
export function to_block(part: UserPart): ContentBlock {
  if (part.type === "text") {
    const [, uri, text = ""] = RESOURCE.exec(part.text) ?? [];
    return uri === undefined ? { type: "text", text: part.text } : { type: "resource", resource: { uri, text } };
  }
  const { data, media_type: mimeType } = part;
  if (part.type === "image" || mimeType.startsWith("image/")) return { type: "image", data, mimeType };
  return { type: "resource", resource: { uri: part.name ?? "attachment", blob: data, mimeType } };
}

function resource_part(resource: EmbeddedResource["resource"]): UserPart {
  const { uri } = resource;
  // As text rather than as a file, so that secrets in it are redacted.
  const quoted = (text: string): UserPart => ({
    type: "text",
    text: `<resource uri="${uri.replace(/["\n]/g, encodeURIComponent)}">\n${text}\n</resource>`,
  });
  if ("text" in resource) return quoted(resource.text);
  const data = resource.blob;
  const media_type = resource.mimeType ?? "application/octet-stream";
  if (data === "" || TEXT_MEDIA.test(media_type)) return quoted(Buffer.from(data, "base64").toString());
  if (media_type.startsWith("image/")) return { type: "image", data, media_type };
  return { type: "file", data, media_type, name: uri };
}

/** A `file:` address in the project as the path that the tools take, followed by any range of lines. */
function project_path(uri: string, root: string): string | undefined {
  try {
    const url = new URL(uri);
    const path = path_within(root, fileURLToPath(url));
    return path === undefined ? undefined : (path || ".") + url.hash;
  } catch {
    return undefined;
  }
}
