import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { createServer, type ListenOptions, type Socket } from "node:net";
import { DowncityError } from "../../protocol/errors.ts";
import { SHARED_PATH } from "./layout.ts";

export interface Listener {
  /** Where it listens: a port, or a socket's path inside the enclosure. */
  readonly address: string;
  /** Also ends its connections. Safe to repeat. */
  close(): void;
}

type Accept = (socket: Socket) => void;

/** Each connection arrives paused. */
async function listen(options: ListenOptions, accept: Accept): Promise<Listener> {
  const sockets = new Set<Socket>();
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    accept(socket);
  });
  await once(server.listen(options), "listening");
  server.on("error", () => {});
  return {
    address: String(Object(server.address()).port),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** At 127.0.0.1 on the host. Port 0 is any that is free. */
export function listen_on_port(port: number, accept: Accept): Promise<Listener> {
  return listen({ host: "127.0.0.1", port }, accept).catch((cause) => {
    const fault = cause.code === "EADDRINUSE" ? "is in use on the user's machine" : `cannot be opened (${cause.code})`;
    throw new DowncityError("PORT_IN_USE", `Port ${port} ${fault}, so the command did not run. Use another.`, {
      cause,
    });
  });
}

/** Whether the host has a server on that port. This does not connect to it. */
export async function is_taken(port: number): Promise<boolean> {
  const listener = await listen_on_port(port, (socket) => socket.destroy()).catch(() => undefined);
  listener?.close();
  return !listener;
}

/**
 * Listens on a Unix socket in the shared folder. Commands cannot write there, so they cannot replace it with a link.
 */
export async function listen_in_shared(shared: string, accept: Accept): Promise<Listener> {
  const name = randomBytes(8).toString("hex");
  // A socket's path may be only about 100 bytes long, which the temp folder's could be by itself.
  let folder: number | undefined = openSync(shared, "r");
  const release = () => {
    if (folder !== undefined) closeSync(folder);
    folder = undefined;
  };
  const listener = await listen({ path: `/proc/self/fd/${folder}/${name}` }, accept).catch((error) => {
    release();
    throw error;
  });
  return {
    address: `${SHARED_PATH}/${name}`,
    close() {
      listener.close();
      release();
    },
  };
}
