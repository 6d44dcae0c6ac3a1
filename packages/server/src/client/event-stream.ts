import type { Call, Connection } from "./connection.ts";

export interface Frame {
  /** The name of the server-sent event. */
  event: string;
  data: unknown;
}

export interface StreamOptions {
  /** Gets the frames that arrived together. Returns true when no more are wanted. */
  on_frames(frames: Frame[]): boolean | void;
  on_drop?(): void;
  /** How long to keep reconnecting. */
  patience_ms: number;
}

/** Reads server-sent events, and resumes from the last one's id whenever the connection ends or falls silent. */
export async function follow(connection: Connection, call: Call, options: StreamOptions): Promise<void> {
  const cursor = { id: "" };
  let retry = connection.retries(options.patience_ms, call.signal);
  for (;;) {
    const cut = new AbortController();
    let timer = setTimeout(() => cut.abort(), connection.silence_ms);
    let failure: unknown = new Error("the stream ended");
    try {
      const headers = { accept: "text/event-stream", ...(cursor.id && { "last-event-id": cursor.id }) };
      const response = await connection.send(call, cut.signal, headers);
      for await (const frames of read_frames(response, cursor)) {
        call.signal?.throwIfAborted();
        clearTimeout(timer);
        timer = setTimeout(() => cut.abort(), connection.silence_ms);
        retry = connection.retries(options.patience_ms, call.signal);
        if (frames.length > 0 && options.on_frames(frames)) return;
      }
    } catch (error) {
      failure = error;
    } finally {
      clearTimeout(timer);
      cut.abort();
    }
    call.signal?.throwIfAborted();
    options.on_drop?.();
    await retry(failure);
  }
}

/** The whole frames in each chunk. `cursor` moves past a frame only once all of it is here. */
async function* read_frames(response: Response, cursor: { id: string }): AsyncGenerator<Frame[]> {
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  const decoder = new TextDecoder();
  let fields: Record<string, string> = {};
  let partial = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = decoder.decode(chunk.value, { stream: true }).split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() as string;
    const frames: Frame[] = [];
    for (const line of lines) {
      const colon = line.indexOf(": ");
      if (colon > 0) fields[line.slice(0, colon)] = line.slice(colon + 2);
      if (line !== "") continue;
      if (fields.data) frames.push({ event: fields.event ?? "message", data: JSON.parse(fields.data) });
      cursor.id = fields.id ?? cursor.id;
      fields = {};
    }
    yield frames;
  }
}
