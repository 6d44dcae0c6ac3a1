// What the server and the client both know of the protocol, beyond the shapes in types.ts.

import { invalid_option } from "@downcity/workspace/checks";

/** An id as one segment of a path. URLs lose the segments `.` and `..` however they are encoded, hence the `~`. */
export function to_segment(id: string): string {
  if (!id.isWellFormed()) throw invalid_option("id", "text with no lone surrogate", id);
  return encodeURIComponent(/^(\.\.?$|~)/.test(id) ? `~${id}` : id);
}

export function from_segment(decoded: string): string {
  return decoded.replace(/^~/, "");
}

/** One change to a view. With neither `set` nor `append`, the key at `path` is removed. */
export interface Edit {
  path: string[];
  set?: unknown;
  /** Goes on the end of a text or a list. */
  append?: string | unknown[];
}

/** The value after the edit. What the edit does not touch keeps its identity. */
export function edited(value: unknown, edit: Edit, depth = 0): unknown {
  const key = edit.path[depth];
  if (key === undefined) return edit.append ? (value as unknown[]).concat(edit.append) : edit.set;
  const { [key]: old, ...others } = value as Record<string, unknown>;
  const next = edited(old, edit, depth + 1);
  return next === undefined ? others : { ...(value as object), [key]: next };
}

/** A stream that is asked for on a shared connection. */
export interface StreamRequest {
  /** The client's own number for it. */
  id: number;
  /** Of a route that sends events: what follows `/v1/`, with the query. */
  path: string;
  last_event_id?: string | undefined;
  /** JSON, which makes it a POST. */
  body?: string | undefined;
}

/** The next part of a stream's response. `status` is that of a refusal. */
export interface StreamPiece {
  id: number;
  text?: string;
  status?: number;
  end?: true;
}
