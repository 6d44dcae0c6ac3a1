import { type RemoteOptions, share_streams } from "@downcity/agent/client";
import type { StreamAnswer, StreamOrder } from "./stream-worker.ts";

/** A `fetch` with which the streams of all tabs take one connection. A browser with no shared workers takes one a tab. */
export function shared_fetch(server: StreamOrder["server"]): NonNullable<RemoteOptions["fetch"]> {
  if (!globalThis.SharedWorker) return share_streams(server);
  const worker = new SharedWorker(new URL("./stream-worker.ts", import.meta.url), { type: "module" });
  return (url, init) => {
    if (new Headers(init.headers).get("accept") !== "text/event-stream") return fetch(url, init);
    const { signal, ...rest } = init;
    signal?.throwIfAborted();
    const { port1, port2 } = new MessageChannel();
    worker.port.postMessage({ server, url, init: rest } satisfies StreamOrder, [port2]);
    return response_from(port1, signal as AbortSignal);
  };
}

function response_from(port: MessagePort, signal: AbortSignal): Promise<Response> {
  const response = Promise.withResolvers<Response>();
  const start = (body: ReadableStreamDefaultController<Uint8Array>) => {
    const fail = () => {
      const error = signal.reason ?? new TypeError("the shared connection ended");
      response.reject(error);
      body.error(error);
      port.postMessage("stop");
      port.close();
    };
    signal.addEventListener("abort", fail);
    addEventListener("pagehide", fail, { signal });
    port.onmessage = ({ data }: MessageEvent<StreamAnswer>) => {
      if (data === "failed") fail();
      else if (data === "end") body.close();
      else if (data instanceof Uint8Array) body.enqueue(data);
      else response.resolve(new Response(stream, data));
    };
  };
  const stream = new ReadableStream({ start, pull: () => port.postMessage("more") }, { highWaterMark: 0 });
  return response.promise;
}
