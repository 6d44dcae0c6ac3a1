import type { UserPart } from "@downcity/agent/client";
import { Paperclip } from "lucide-react";
import { useEffect, useEffectEvent } from "react";
import { revealed } from "../ui/format.ts";

export type AttachedPart = Exclude<UserPart, { type: "text" }> & { name?: string };

/** What model providers take as images. SVG is a document, and is not among them. */
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

export function Attachment({ part }: { part: AttachedPart }) {
  if (PICTURE.test(part.media_type)) {
    return (
      <img className="picture" src={`data:${part.media_type};base64,${part.data}`} alt={part.name ?? "Attachment"} />
    );
  }
  return (
    <span className="chip">
      <Paperclip /> {revealed(part.name ?? part.media_type)}
    </span>
  );
}

/** The limit on one message's files together. As base64, they stay under the server's default limit. */
const MAX_BYTES = 20_000_000;

/** Throws unless the file can go in one message with the others. */
export function check_attachment({ name, type, size }: File, others: readonly { size: number }[]): void {
  if (!PICTURE.test(type) && type !== "application/pdf") {
    throw new Error(`${name} cannot be attached. Choose a PNG, JPEG, GIF or WebP image, or a PDF.`);
  }
  if (size === 0) throw new Error(`${name} is empty.`);
  const limit = `${MAX_BYTES / 1e6} MB`;
  if (size > MAX_BYTES) throw new Error(`${name} is over ${limit}. Choose a smaller file.`);
  if (others.reduce((sum, other) => sum + other.size, size) > MAX_BYTES)
    throw new Error(`${name} would take this message over ${limit}. Send it in the next one.`);
}

export async function read_attachment(file: File): Promise<AttachedPart> {
  const { name, type: media_type } = file;
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
  const url = reader.result as string;
  return { type: PICTURE.test(media_type) ? "image" : "file", data: url.slice(url.indexOf(",") + 1), media_type, name };
}

/** Takes files that are dropped anywhere on the page. Left to the browser, a near miss would open the file instead. */
export function useFileDrop(take: (files: FileList) => unknown): void {
  const on_drag = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") take(event.dataTransfer.files);
  });
  useEffect(() => {
    const life = new AbortController();
    for (const type of ["dragover", "drop"] as const) addEventListener(type, on_drag, { signal: life.signal });
    return () => life.abort();
  }, []);
}
