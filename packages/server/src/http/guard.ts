import { DowncityError } from "@downcity/workspace/protocol";
import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { cors } from "hono/cors";
import { timingSafeEqual } from "hono/utils/buffer";
import type { Settings } from "./options.ts";

const allow_origin = cors({
  origin: (origin) => origin,
  allowMethods: ["GET", "POST", "PUT", "DELETE"],
  // `authorize` may read a cookie, or any header.
  credentials: true,
  maxAge: 600,
});

/**
 * Refuses a request that a foreign page made a browser send, directly or under a DNS name that it pointed here.
 * The named origins get CORS headers, and their preflights are answered without a token.
 */
export function restrict_origins({ hosts, origins }: Settings): MiddlewareHandler {
  return (context, next) => {
    const url = new URL(context.req.url);
    const host = context.req.header("host") ?? url.host;
    for (const name of [url.hostname, URL.parse(`http://${host}`)?.hostname]) {
      if (name !== undefined && hosts.has(name)) continue;
      const message = `This server does not answer as ${JSON.stringify(name ?? host)}.`;
      throw new DowncityError("FOREIGN_HOST", `${message} If the name is yours, add it to \`hosts\` (--allow-host).`);
    }
    const origin = context.req.header("origin");
    if (origin !== undefined && origins.has(origin)) return allow_origin(context, next);
    if ([undefined, `http://${host}`, `https://${host}`].includes(origin)) return next();
    const remedy = "If the page is yours, add it to `origins` (--allow-origin).";
    throw new DowncityError(
      "FOREIGN_ORIGIN",
      `Pages from ${JSON.stringify(origin)} may not use this server. ${remedy}`,
    );
  };
}

/** The user who sent a request. There is none where a token lets requests in. */
export async function identify(request: Request, { token, authorize }: Settings): Promise<string | undefined> {
  if (!authorize) return void (await check_token(request, [token ?? []].flat()));
  const result = await authorize(request);
  if (!result) throw new DowncityError("UNAUTHORIZED", "The server does not know who you are. Sign in.");
  if (typeof result.user === "string" && result.user !== "") return result.user;
  throw new Error("`authorize` must return `{ user }`, with text that is not empty, or nothing.");
}

/** Hono's `bearerAuth` would refuse a token with a character such as `!` or `@`, which ours may have. */
async function check_token(request: Request, tokens: readonly string[]): Promise<void> {
  const given = /^Bearer +(.*)$/i.exec(request.headers.get("authorization") ?? "")?.[1] ?? "";
  // Every character is compared. `String` replaces the default hash, which would queue behind disk writes in Node.
  for (const token of tokens) if (await timingSafeEqual(token, given, String)) return;
  const remedy = "Send the server's token in the header `Authorization: Bearer <token>`.";
  throw new DowncityError("UNAUTHORIZED", `The token is missing or wrong. ${remedy}`);
}

export function limit_body(max_bytes: number): MiddlewareHandler {
  const message = `The body is over the ${max_bytes} bytes allowed. Send less, or raise max_body_bytes.`;
  const onError = () => Promise.reject(new DowncityError("BODY_TOO_LARGE", message));
  const limit = bodyLimit({ maxSize: max_bytes, onError });
  return (context, next) => {
    // `bodyLimit` copies the Request, which fails on the stand-in that Hono's Node adapter passes.
    const { url, method, headers, body } = context.req.raw;
    context.req.raw = new Request(url, { method, headers, body, duplex: "half" } as RequestInit);
    return limit(context, next);
  };
}
