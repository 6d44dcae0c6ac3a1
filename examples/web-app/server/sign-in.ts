// Stands in for your own sign-in. It has no passwords: anybody can be either user.
import { Hono } from "hono";
import { deleteCookie, setCookie } from "hono/cookie";
import { parse } from "hono/utils/cookie";

const USERS = ["alice", "bob"];

export function user_of(request: Request): string | undefined {
  const { user } = parse(request.headers.get("cookie") ?? "");
  return USERS.find((each) => each === user);
}

export const sign_in = new Hono()
  .get("/", (context) => context.json({ user: user_of(context.req.raw), users: USERS }))
  .put("/:user", (context) => {
    setCookie(context, "user", context.req.param("user"), { httpOnly: true, sameSite: "Lax" });
    return context.body(null, 204);
  })
  .delete("/", (context) => {
    deleteCookie(context, "user");
    return context.body(null, 204);
  });
