import { is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { createParser } from "eventsource-parser";
import type { Call } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";

interface Frame {
  /** The name of the server-sent event. */
  event: string;
  data: unknown;
}

interface StreamOptions {
  /** Gets the frames that arrived together. Returns true when no more are wanted. */
  on_frames(frames: Frame[]): boolean | void;
  on_drop?(): void;
  /** The request that opens the stream, if it is one that the server must not get twice. */
  first?: Call;
  signal?: AbortSignal;
  /** How long to keep reconnecting. Default: for ever. */
  reconnect_ms?: number;
  /** Whether it also keeps trying while the user has too many streams. Giving up is then `CONNECTION_FAILED`. */
  waits_for_room?: boolean;
}

/** Reads server-sent events, and resumes from the last one's id whenever the connection ends or falls silent. */
export async function follow({ connection, call }: Endpoint, options: StreamOptions): Promise<void> {
  const { signal, reconnect_ms = Infinity } = options;
  const headers: Record<string, string> = { accept: "text/event-stream" };
  const frames: Frame[] = [];
  const parser = createParser({
    onEvent({ id, event = "message", data }) {
      frames.push({ event, data: JSON.parse(data) });
      if (id) headers["last-event-id"] = id;
    },
  });
  let { first } = options;
  let retry = connection.retries(reconnect_ms, signal);
  for (;;) {
    const attempt = new AbortController();
    let timer = setTimeout(() => attempt.abort(), connection.silence_ms);
    let failure: unknown = new Error("the stream ended");
    try {
      const json = first?.body && JSON.stringify(first.body);
      const { body } = await connection.send({ ...(first ?? call), signal }, attempt.signal, headers, json);
      const reader = (body as ReadableStream<Uint8Array>).getReader();
      const decoder = new TextDecoder();
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        signal?.throwIfAborted();
        clearTimeout(timer);
        timer = setTimeout(() => attempt.abort(), connection.silence_ms);
        parser.feed(decoder.decode(chunk.value, { stream: true }));
        retry = connection.retries(reconnect_ms, signal);
        if (frames.length > 0 && options.on_frames(frames.splice(0))) return;
      }
    } catch (error) {
      failure = error;
    } finally {
      clearTimeout(timer);
      attempt.abort();
      parser.reset();
    }
    signal?.throwIfAborted();
    if (!was_refused(failure)) first = undefined;
    options.on_drop?.();
    const is_full = options.waits_for_room && is_downcity_error(failure, "TOO_MANY_REQUESTS");
    await retry(is_full ? new Error(message_of(failure)) : failure);
  }
}

/** Whether it is certain that the server did not act on a request. A proxy's error leaves that open. */
function was_refused(failure: unknown): boolean {
  return is_downcity_error(failure) ? failure.code !== "HTTP_FAILED" : Object(failure).cause?.code === "ECONNREFUSED";
}
