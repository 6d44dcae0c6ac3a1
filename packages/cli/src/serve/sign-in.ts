// The token that `serve` prints ends with the process, as it stays in logs and in a browser's history. The console
// trades it for one that lasts, which is never printed.
import { hash, randomBytes } from "node:crypto";
import { LocalStorage } from "@downcity/workspace";
import { timingSafeEqual } from "hono/utils/buffer";

export const new_token = () => randomBytes(24).toString("base64url");

/** One for each project, and kept on this machine whatever storage the config names. `renew` replaces it. */
export async function lasting_token(config_path: string, renew: boolean): Promise<string> {
  const scope = new LocalStorage().scope(["sign-in"]);
  const key = [hash("sha256", config_path)];
  const [stored] = (await scope.read(key))?.records ?? [];
  if (stored && !renew) return stored;
  const token = new_token();
  await scope.replace(key, [token]);
  return token;
}

/** Answers `POST /sign-in` with the lasting token, if it comes with the printed one. */
export async function sign_in(request: Request, printed: string, lasting: string): Promise<Response | undefined> {
  if (request.method !== "POST" || new URL(request.url).pathname !== "/sign-in") return undefined;
  const is_right = await timingSafeEqual(`Bearer ${printed}`, request.headers.get("authorization") ?? "", String);
  const headers = { "cache-control": "no-store" };
  return is_right ? Response.json({ token: lasting }, { headers }) : new Response(null, { status: 401 });
}
