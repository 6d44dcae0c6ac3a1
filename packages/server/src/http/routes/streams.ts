// Carries many streams on one connection. Each is a request of its own to the handler, with the headers of the request
// that asked for it, so it is authorized, and counts against the limits, exactly as if it had come by itself.
import { ignore, Queue } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import { z } from "zod";
import type { StreamPiece, StreamRequest } from "../../client/wire.ts";
import { type Route, root } from "../route.ts";
import type { Server } from "../server.ts";
import { type EventStream, frame } from "../streams/event-stream.ts";

/** Answers a request for one stream, and refuses any other. */
export type FetchStream = (request: Request) => Promise<Response>;

export const can_be_carried = ({ events }: Route) => events !== undefined && events !== piece;

/** Of the streams on one connection, those that are refused included. */
const MAX_CARRIED = 1000;

const is_under_v1 = (path: string) => new URL(`http://host/v1/${path}`).pathname.startsWith("/v1/");
const open = z
  .array(
    z.strictObject({
      id: z.int().describe("Your own number for it."),
      path: z
        .string()
        .refine(is_under_v1, "It must lead to a route under /v1/")
        .describe("Of any other route that sends events: what follows `/v1/`, with the query."),
      last_event_id: z
        .string()
        .regex(/^[!-~]+$/)
        .optional(),
      body: z.string().optional().describe("JSON, which makes it a POST."),
    }),
  )
  .max(MAX_CARRIED)
  .default([]);
const piece = z.object({
  id: z.int(),
  text: z.string().optional().describe("The next whole events of its response, or the JSON of a refusal."),
  status: z.int().optional().describe("Of a refusal."),
  end: z.literal(true).optional(),
});

export function stream_routes({ signal }: Server, fetch_stream: FetchStream): Route[] {
  const carriers = new Map<string, Carrier>();
  return [
    root.post("/streams", "share_streams", {
      summary: "Sends several streams on one connection. `open` has the connection's `id`.",
      body: { open },
      events: piece,
      run: ({ access, request, body }) =>
        access.stream(signal, async (stream) => {
          const id = crypto.randomUUID();
          const carrier = new Carrier(stream, access.user, fetch_stream);
          const ended = new Promise((resolve) => stream.signal.addEventListener("abort", resolve));
          carriers.set(id, carrier);
          void stream.send(frame({ id }, { event: "open" }));
          carrier.change(request, body.open, []);
          await ended;
          carriers.delete(id);
          carrier.close();
        }),
    }),
    root.post("/streams/{connection}", "change_streams", {
      summary: "Adds streams to a connection, and takes some off. Only the host that has the connection can.",
      body: { open, close: z.array(z.int()).default([]) },
      run({ access, request, param, body }) {
        const carrier = carriers.get(param("connection"));
        if (carrier && carrier.user === access.user) return carrier.change(request, body.open, body.close);
        throw new DowncityError(
          "STREAM_NOT_FOUND",
          "This host has no such connection. Open another, with all its streams.",
        );
      },
    }),
  ];
}

class Carrier {
  readonly user: string | undefined;
  readonly #out: EventStream;
  readonly #fetch: FetchStream;
  readonly #carried = new Map<number, AbortController>();
  /** Each stream waits for its turn, so a slow reader holds them all back, and nothing piles up. */
  readonly #sends = new Queue();

  constructor(out: EventStream, user: string | undefined, fetch_stream: FetchStream) {
    this.#out = out;
    this.user = user;
    this.#fetch = fetch_stream;
  }

  change(asker: Request, open: readonly StreamRequest[], close: readonly number[]): void {
    if (this.#carried.size + open.length > MAX_CARRIED)
      throw new DowncityError("TOO_MANY_REQUESTS", `One connection carries ${MAX_CARRIED} streams. Close some first.`);
    for (const id of close) this.#carried.get(id)?.abort();
    for (const wanted of open) {
      if (this.#carried.has(wanted.id)) continue;
      const stop = new AbortController();
      this.#carried.set(wanted.id, stop);
      void this.#carry(wanted.id, request_for(wanted, asker, stop.signal))
        .catch(ignore)
        .finally(() => this.#carried.delete(wanted.id));
    }
  }

  close(): void {
    for (const stop of this.#carried.values()) stop.abort();
  }

  async #carry(id: number, request: Request): Promise<void> {
    const send = (each: StreamPiece) => this.#sends.run(() => this.#out.send(frame(each)));
    const response = await this.#fetch(request);
    if (!response.ok) return send({ id, status: response.status, text: await response.text(), end: true });
    const decoder = new TextDecoder();
    const write = (chunk: Uint8Array) => send({ id, text: decoder.decode(chunk) });
    await response.body?.pipeTo(new WritableStream({ write }), { signal: this.#carried.get(id)?.signal });
    await send({ id, end: true });
  }
}

function request_for({ path, last_event_id, body }: StreamRequest, asker: Request, signal: AbortSignal): Request {
  const headers = new Headers(asker.headers);
  for (const name of ["content-length", "transfer-encoding", "last-event-id"]) headers.delete(name);
  if (last_event_id !== undefined) headers.set("last-event-id", last_event_id);
  const method = body === undefined ? "GET" : "POST";
  return new Request(`${new URL(asker.url).origin}/v1/${path}`, { method, headers, body, signal });
}
