// @module-tag slow
import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { web_server } from "../../../../test/recipes/support.ts";
import { scriptable } from "../support.ts";

// Every name leads to this machine, as one does whose owner points it here.
vi.mock("node:dns", async (original) => ({
  ...(await original()),
  lookup: (_name, _options, done) => done(null, [{ address: "127.0.0.1", family: 4 }]),
}));

const ROUTES = {
  echo: ({ method, headers }, response) =>
    response.setHeader("x-kind", "echo").end(JSON.stringify({ method, headers })),
  bytes: (_, response) => response.writeHead(404).end(Buffer.from([10, 255, 0])),
  redirect: (_, response, query) =>
    response.writeHead(Number(query.get("status")), { location: query.get("to") }).end(),
  loop: (_, response) => response.writeHead(302, { location: "/loop" }).end(),
  bomb: (_, response) => response.setHeader("content-encoding", "gzip").end(gzipSync(Buffer.alloc(1e6))),
  stall: (_, response) => response.write("x"),
};

const site = () =>
  web_server((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    ROUTES[pathname.slice(1)](request, response, searchParams);
  });

test("fetches from the granted hosts, and checks each redirect and the limits", async () => {
  const [first, second, third] = [await site(), await site(), await site()];
  const allow = [`fetch:localhost:${first.port}`, `fetch:LOCALHOST:${second.port}`];
  const { evaluate } = await scriptable(allow, {}, { max_fetch_bytes: 1e5, fetch_timeout_ms: 3000 });
  const fetching = (path, init = "{}") => `(await fetch("${first.url}${path}", ${init}))`;
  const post = '{ method: "post", body: "né", headers: { Authorization: "token", host: "other.test" } }';

  expect(await evaluate(`${fetching("/echo", post)}.json()`)).toMatchObject({
    method: "POST",
    headers: { authorization: "token", host: `localhost:${first.port}`, "content-type": "text/plain;charset=UTF-8" },
  });
  expect(await evaluate(`${fetching("/echo")}.headers.get("X-Kind")`)).toBe("echo");
  const streamed = `{ const { ok, status, body } = ${fetching("/bytes")}; return [ok, status, ...(await body.getReader().read()).value] }`;
  expect(await evaluate(streamed)).toEqual([false, 404, 10, 255, 0]);
  expect(await evaluate(`Promise.all(Array.from({ length: 20 }, async () => ${fetching("/echo")}.ok))`)).toEqual(
    Array(20).fill(true),
  );

  const moved = (status, to, init) => fetching(`/redirect?status=${status}&to=${to}`, init);
  const kept = await evaluate(`${moved(307, `${second.url}/echo`, post)}.json()`);
  expect([kept.method, kept.headers.authorization, second.bodies]).toEqual(["POST", undefined, ["né"]]);
  expect(await evaluate(`${moved(303, "/echo", post)}.json()`)).toMatchObject({
    method: "GET",
    headers: { authorization: "token" },
  });
  expect(await evaluate(`${moved(302, third.url, '{ redirect: "manual" }')}.status`)).toBe(302);

  for (const [code, message] of [
    [`fetch("${third.url}/echo")`, `may not fetch from localhost:${third.port}`],
    [moved(302, `${third.url}/echo`), `may not fetch from localhost:${third.port}`],
    [moved(302, `http://127.0.0.1:${first.port}/echo`), 'add "fetch:127.0.0.1"'],
    [moved(302, "data:,x"), "only http and https"],
    [fetching("/loop"), "more than 10 times"],
    [fetching("/bomb"), "max_fetch_bytes"],
    [fetching("/stall", "{ signal: AbortSignal.timeout(50) }"), "timed out"],
    [fetching("/stall"), "fetch_timeout_ms"],
  ])
    await expect(evaluate(code), code).rejects.toThrow(message);
  expect(third.bodies).toEqual([]);
});

test("an address that is not public must be granted itself, whatever name leads to it", async () => {
  const [closed, open] = [await site(), await site()];
  const { evaluate } = await scriptable(["fetch:*", "fetch:docs.example.test", `fetch:127.0.0.1:${open.port}`]);
  for (const name of ["docs.example.test", "localhost", "127.0.0.1", "0x7f.1", "[::ffff:127.0.0.1]"])
    await expect(evaluate(`fetch("http://${name}:${closed.port}/echo")`), name).rejects.toThrow(
      "address is not public",
    );
  expect(closed.bodies).toEqual([]);
  expect(await evaluate(`(await fetch("http://docs.example.test:${open.port}/echo")).status`)).toBe(200);
});

test("Response.json and base64url give what they give in Node", async () => {
  const { evaluate } = await scriptable([]);
  const code = `{
    const response = Response.json({ a: "é" }, { status: 201 });
    const texts = ["", "?", "?>", "?>~~~???", "中文"].map((text) => Buffer.from(text).toString("base64url"));
    const read = texts.map((text) => [Buffer.from(text, "base64url").toString(), Buffer.byteLength(text, "base64url")]);
    return [response.status, response.headers.get("content-type"), await response.text(), texts, read];
  }`;
  expect(await evaluate(code)).toEqual(await new Function(`return (async () => ${code})()`)());
});
