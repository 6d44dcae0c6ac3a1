import { createParser } from "eventsource-parser";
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
  signal?: AbortSignal;
  /** How long to keep reconnecting. Default: for ever. */
  reconnect_ms?: number;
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
  let retry = connection.retries(reconnect_ms, signal);
  for (;;) {
    const attempt = new AbortController();
    let timer = setTimeout(() => attempt.abort(), connection.silence_ms);
    let failure: unknown = new Error("the stream ended");
    try {
      const { body } = await connection.send({ ...call, signal }, attempt.signal, headers);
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
    options.on_drop?.();
    await retry(failure);
  }
}
