import { DowncityError } from "@downcity/workspace/protocol";
import type { Settings } from "./options.ts";

/**
 * Refuses a request that a foreign page made a browser send, directly or under a DNS name that it pointed here.
 * Returns the origin that CORS must allow, if the request has one of the named origins.
 */
export function check_place(request: Request, { hosts, origins }: Settings): string | undefined {
  const url = new URL(request.url);
  const host = request.headers.get("host") ?? url.host;
  for (const name of [url.hostname, URL.parse(`http://${host}`)?.hostname]) {
    if (name !== undefined && hosts.has(name)) continue;
    const remedy = "If the name is yours, add it to `hosts` (--allow-host).";
    throw new DowncityError(
      "FOREIGN_HOST",
      `This server does not answer as ${JSON.stringify(name ?? host)}. ${remedy}`,
    );
  }
  const origin = request.headers.get("origin");
  if (origin === null) return undefined;
  if (origins.has(origin)) return origin;
  if (origin === `http://${host}` || origin === `https://${host}`) return undefined;
  const remedy = "If the page is yours, add it to `origins` (--allow-origin).";
  throw new DowncityError("FOREIGN_ORIGIN", `Pages from ${JSON.stringify(origin)} may not use this server. ${remedy}`);
}

export function check_token(request: Request, token: string): void {
  const given = /^Bearer +(.*)$/i.exec(request.headers.get("authorization") ?? "")?.[1] ?? "";
  // Every character is compared, so the time says nothing of where the two differ.
  let difference = given.length ^ token.length;
  for (let index = 0; index < token.length; index++) difference |= given.charCodeAt(index) ^ token.charCodeAt(index);
  if (difference === 0) return;
  const remedy = "Send the server's token in the header `Authorization: Bearer <token>`.";
  throw new DowncityError("UNAUTHORIZED", `The token is missing or wrong. ${remedy}`);
}
