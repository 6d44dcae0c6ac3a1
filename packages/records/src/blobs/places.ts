// Which values of a record lie beside the log, and how a record names them.
import { TEXT_MEDIA } from "@downcity/plugin-api";
import { attachment_info } from "@downcity/support";

export type Path = readonly (string | number)[];

/**
 * In the `blobs` of a record, of its message, or of an event: the value at `path` is a stand-in for the one JSON value in
 * `blobs/<session>/<id>`, which is `bytes` long. An attachment's stand-in is `blob:<id>:<length>:<longer side in pixels>`,
 * and a large result's is its start.
 */
export interface BlobPlace {
  path: Path;
  id: string;
  bytes: number;
}

export interface Holder {
  blobs?: readonly BlobPlace[] | undefined;
  message?: Holder;
  [key: string]: unknown;
}

/** A shorter attachment costs less in the log than in a file of its own. */
const MAX_INLINE_DATA = 4096;

export function places_in({ blobs = [], message }: Holder): readonly BlobPlace[] {
  return message?.blobs ? [...blobs, ...message.blobs] : blobs;
}

/** Whether a record, a message or an event has values that must be loaded. */
export function has_blobs(value: unknown): boolean {
  return ((value as Holder).blobs ?? (value as Holder).message?.blobs) !== undefined;
}

/** The `data` of the images and files to store. A text file stays, since every request holds its text. */
export function attachment_paths(holder: Holder): Path[] {
  const results = holder.role === "tool" ? ["output"] : ["for_model", "cut"];
  const lists = results.flatMap((key) => (Object(holder[key]).type === "content" ? [[key, "parts"]] : []));
  return [["content"], ["attachments"], ...lists].flatMap((path) => {
    const parts = value_at(holder, path);
    if (!Array.isArray(parts)) return [];
    return parts.flatMap((part, index) => (is_stored(Object(part)) ? [[...path, index, "data"]] : []));
  });
}

function is_stored({ type, data, media_type }: Record<string, unknown>): boolean {
  if ((type !== "image" && type !== "file") || typeof data !== "string") return false;
  if (TEXT_MEDIA.test(String(media_type))) return false;
  // Data that looks like a reference is stored too, so that every reference in a log is one of ours.
  return data.length > MAX_INLINE_DATA || attachment_info(data).id !== undefined;
}

export function value_at(holder: unknown, path: Path): unknown {
  return path.reduce((value, key) => Object(value)[key], holder);
}

/** A copy with another value at the path. */
export function with_value<T>(holder: T, [key, ...rest]: Path, value: unknown): T {
  if (key === undefined) return value as T;
  const inner = with_value(Object(holder)[key], rest, value);
  return (Array.isArray(holder) ? holder.with(Number(key), inner) : { ...holder, [key]: inner }) as T;
}
