import { host_of } from "@downcity/host";
import { run_all } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import { type Context, Hono } from "hono";
import { z } from "zod";
import { hand_over } from "./agents.ts";
import { error_response } from "./errors.ts";
import { Groups } from "./groups/groups.ts";
import { identify, limit_body, restrict_origins } from "./guard.ts";
import { describe_api } from "./openapi.ts";
import { type HandlerOptions, read_options } from "./options.ts";
import { PendingPrompts } from "./prompts.ts";
import { type Route, root, run_route, V1 } from "./route.ts";
import { agent_routes } from "./routes/agents.ts";
import { chat_routes } from "./routes/chats.ts";
import { group_routes } from "./routes/groups.ts";
import { session_routes } from "./routes/sessions.ts";
import { status_routes } from "./routes/status.ts";
import { can_be_carried, type FetchStream, stream_routes } from "./routes/streams.ts";
import type { Server } from "./server.ts";
import { Channels } from "./streams/channels.ts";
import { Commands } from "./streams/commands.ts";
import { EventStreams } from "./streams/event-stream.ts";
import { Turns } from "./streams/turns.ts";
import { Access, type AccessParts } from "./users/access.ts";
import { UserLimits } from "./users/limits.ts";
import { WorkspacePool } from "./users/workspace-pool.ts";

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

/** The request as it came. Middleware may replace Hono's own by a copy. One that `is_carried` came on a shared connection. */
type Env = { Bindings: { request: Request; is_carried?: true }; Variables: { access: Access } };

/** What a handler serves. */
interface Api {
  /** All its paths are this one, or under it. No request to them gets past the guards without a token or a user. */
  base: string;
  /** Ends the error for an unknown path. */
  hint: string;
  routes(server: Server, fetch_stream: FetchStream): Route[];
}

/** Serves Agents and Groups to whoever has the token, or to each user. It listens on nothing: give its `fetch` to a server. */
export function create_handler(options: HandlerOptions): Handler {
  return serve_routes(options, { base: V1, hint: `See ${V1}/openapi.json.`, routes: all_routes });
}

export function serve_routes(options: HandlerOptions, api: Api): Handler {
  const settings = read_options(options);
  const { text = {}, aliases = {} } = settings.models ?? {};
  const aliased = Object.entries(aliases).flatMap(([alias, name]) => (text[name] ? [[alias, text[name]]] : []));
  for (const { agent } of settings.agents)
    host_of(agent, "agents[].agent").models.add({ ...text, ...Object.fromEntries(aliased) });
  const life = new AbortController();
  const { signal } = life;
  const groups = new Groups(settings);
  const pool = new WorkspacePool(settings, signal);
  const parts = { pool, streams: new EventStreams(settings, signal), limits: new UserLimits(settings, signal) };
  const app = make_app(api, parts, {
    settings,
    signal,
    groups,
    channels: new Channels(settings, signal),
    turns: new Turns(settings, signal),
    commands: new Commands(settings, signal),
    prompts: new PendingPrompts(settings, signal),
  });
  const close: Handler["close"] = (how) => {
    life.abort(new DowncityError("SERVER_CLOSED", "The server is shutting down. Try again."));
    return run_all([() => groups.close(), () => how?.hand_over && hand_over(settings, pool.ids)]);
  };
  async function fetch(request: Request): Promise<Response> {
    const response = await app.fetch(request, { request });
    response.headers.set("x-content-type-options", "nosniff");
    // A client that kept its connection would go on asking this server, and keep its process alive.
    if (signal.aborted) response.headers.set("connection", "close");
    return response;
  }
  return { fetch, close, [Symbol.asyncDispose]: close };
}

function make_app({ base, hint, routes }: Api, parts: AccessParts, server: Server): Hono<Env> {
  const { settings, signal } = server;
  function no_route(): never {
    throw new DowncityError("ROUTE_NOT_FOUND", `The server has no such method and path. ${hint}`);
  }
  // During a shutdown any failure is a 503, so that the client tries elsewhere. A client's leaving is not reported.
  const fail = (error: unknown, { env }: Context<Env>) =>
    error_response(
      signal.aborted ? signal.reason : error,
      (fault) => env.request.signal.aborted || settings.on_error(fault),
    );
  const app = new Hono<Env>().notFound(no_route).onError(fail);
  // A load balancer asks by the host's address, and has no token.
  app.get("/healthz", (context) =>
    context.json({ ok: !signal.aborted }, signal.aborted ? 503 : 200, { "cache-control": "no-store" }),
  );
  app.use(restrict_origins(settings));
  // Hono gives `onError` only what is an Error.
  app.use((context, next) => next().catch((thrown) => fail(thrown, context)));
  app.use(async (context, next) => {
    const { request } = context.env;
    signal.throwIfAborted();
    if (!`${new URL(request.url).pathname}/`.startsWith(`${base}/`)) {
      const page = (await settings.fallback?.(request)) ?? no_route();
      // The headers of a redirect, or of what `fetch` returned, cannot be added to.
      return new Response(page.body, page);
    }
    using access = await Access.of(await identify(request, settings), parts);
    context.set("access", access);
    await next();
    return context.res.headers.set("cache-control", "no-store, no-transform");
  });
  for (const route of routes(server, async (request) => app.fetch(request, { request, is_carried: true }))) {
    const path = route.path.replace(/\{(\w+)\}/g, ":$1");
    if (route.body) app.on(route.method, path, limit_body(settings.max_body_bytes));
    // Hono answers a HEAD with the GET route, which would open a stream for nobody.
    app.on(route.method, path, ({ req, env, var: { access } }) =>
      (route.events && req.method === "HEAD") || (env.is_carried && !can_be_carried(route))
        ? no_route()
        : run_route(route, req, env.request, access),
    );
  }
  return app;
}

function all_routes(server: Server, fetch_stream: FetchStream): Route[] {
  const routes: Route[] = [
    ...[agent_routes, session_routes, group_routes, chat_routes, status_routes].flatMap((make) => make(server)),
    ...stream_routes(server, fetch_stream),
    root.get("/openapi.json", "get_openapi", {
      summary: "This description.",
      result: z.looseObject({ openapi: z.string() }),
      run: () => describe_api(routes),
    }),
  ];
  return routes;
}
