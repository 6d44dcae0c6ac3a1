// A bridge for a chat service: `POST /<thread>` with a prompt as its body gives the reply. Each thread is a session.
// It listens only in a host that runs jobs, so `downcity run` works while `downcity serve` holds the port.
import { createHash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { define_plugin, is_downcity_error, message_of, type PluginSessions } from "@downcity/plugin-api";
import { z } from "zod";

const hash = (value = "") => createHash("sha256").update(value).digest();

async function reply(sessions: PluginSessions, thread: string, query: string): Promise<string> {
  const id = `webhook-${thread}`;
  const session = await sessions.create({ id }).catch((error) => {
    if (is_downcity_error(error, "SESSION_EXISTS")) return sessions.get(id);
    throw error;
  });
  const result = await (await session.prompt({ query })).finished;
  if (result.error) throw new Error(result.error.message);
  return result.text;
}

export default define_plugin({
  name: "webhook",
  options: z.object({ port: z.number().int(), token: z.string().min(16) }),
  async background({ options: { port, token }, sessions, signal }) {
    const server = createServer(async (request, response) => {
      const send = (status: number, body: string) =>
        response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(body);
      const thread = /^\/([\w-]{1,64})$/.exec(request.url ?? "")?.[1];
      if (!timingSafeEqual(hash(request.headers.authorization), hash(`Bearer ${token}`)))
        return send(401, "The token is wrong.");
      if (request.method !== "POST" || !thread) return send(404, "Use POST /<thread>.");
      try {
        send(200, await reply(sessions, thread, await text(request)));
      } catch (error) {
        send(500, message_of(error));
      }
    });
    signal.addEventListener("abort", () => server.close().closeAllConnections());
    await once(server.listen(port, "127.0.0.1"), "close");
  },
});
