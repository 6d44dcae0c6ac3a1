import { run_all } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import { Hono } from "hono";
import { z } from "zod";
import { hand_over } from "./agents.ts";
import { error_response } from "./errors.ts";
import { check_place, check_token } from "./guard.ts";
import { describe_api } from "./openapi.ts";
import { type HandlerOptions, read_options } from "./options.ts";
import { answer, type Route, route } from "./route.ts";
import { agent_routes } from "./routes/agents.ts";
import { chat_routes } from "./routes/chats.ts";
import { group_routes } from "./routes/groups.ts";
import { session_routes } from "./routes/sessions.ts";
import { turn_routes } from "./routes/turns.ts";
import { Server } from "./server.ts";

export interface Handler extends AsyncDisposable {
  /** Never rejects. */
  fetch(request: Request): Promise<Response>;
  /**
   * Ends the streams, refuses further requests and disposes the Groups that clients made. Call it before disposing the
   * Agents, which it leaves running. With `hand_over` and shared storage, disposing them then leaves their turns to
   * other hosts, rather than stopping them.
   */
  close(options?: { hand_over?: boolean }): Promise<void>;
}

const PREFLIGHT = {
  "access-control-allow-methods": "GET, POST, PUT, DELETE",
  "access-control-allow-headers": "authorization, content-type, last-event-id",
  "access-control-max-age": "600",
};

/** Serves Agents and Groups to whoever has the token. It listens on nothing: give its `fetch` to a server. */
export function create_handler(options: HandlerOptions): Handler {
  const settings = read_options(options);
  const server = new Server(settings);
  const app = make_app(server);
  const close: Handler["close"] = (how) => run_all([() => server.close(), () => how?.hand_over && hand_over(settings)]);

  async function respond(request: Request, origin: string | undefined): Promise<Response> {
    server.signal.throwIfAborted();
    if (!new URL(request.url).pathname.startsWith("/v1/")) {
      const page = (await settings.fallback?.(request)) ?? no_route();
      // The headers of a redirect, or of what `fetch` returned, cannot be added to.
      return new Response(page.body, page);
    }
    // A browser sends no token with a preflight.
    if (request.method === "OPTIONS" && origin) return new Response(null, { status: 204, headers: PREFLIGHT });
    check_token(request, settings.token);
    const response = await app.fetch(request);
    response.headers.set("cache-control", "no-store, no-transform");
    return response;
  }

  async function fetch(request: Request): Promise<Response> {
    let origin: string | undefined;
    let response: Response;
    try {
      origin = check_place(request, settings);
      response = await respond(request, origin);
    } catch (error) {
      // Whatever a shutdown broke, the client can try again elsewhere. One that has left is no fault of the server's.
      const told = server.signal.aborted ? server.signal.reason : error;
      response = error_response(told, (fault) => request.signal.aborted || settings.on_error(fault));
    }
    response.headers.set("x-content-type-options", "nosniff");
    if (origin) response.headers.set("access-control-allow-origin", origin);
    if (origin) response.headers.append("vary", "origin");
    return response;
  }

  return { fetch, close, [Symbol.asyncDispose]: close };
}

function make_app(server: Server): Hono {
  const routes: Route[] = [
    ...[agent_routes, session_routes, turn_routes, group_routes, chat_routes].flatMap((make) => make(server)),
    route({
      method: "get",
      path: "/openapi.json",
      name: "get_openapi",
      summary: "This description.",
      result: z.looseObject({ openapi: z.string() }),
      run: () => describe_api(routes),
    }),
  ];
  const { max_body_bytes } = server.settings;
  const app = new Hono();
  for (const each of routes) {
    // Hono answers a HEAD with the GET route and drops the body, which would leave a stream open with no reader.
    app.on(each.method, `/v1${each.path.replace(/\{(\w+)\}/g, ":$1")}`, ({ req }) =>
      each.events && req.method === "HEAD" ? no_route() : answer(each, req, max_body_bytes),
    );
  }
  return app.notFound(no_route).onError((error) => {
    throw error;
  });
}

function no_route(): never {
  throw new DowncityError("ROUTE_NOT_FOUND", "The server has no such method and path. See /v1/openapi.json.");
}
