import { RemoteAgent, RemoteHost, share_streams } from "@downcity/agent/client";
import { create_handler } from "@downcity/agent/http";
import { expect, onTestFinished, test } from "vitest";
import { host } from "../../../host/test/support/index.ts";
import { front, manual_model, served, serving, sse, TOKEN, text_in, until, watching } from "../http/support.ts";

/** A client whose streams are shared, and the paths of the streams that reached the network. */
function sharing(url, token = TOKEN) {
  const sent = [];
  const noting = (address, init) => {
    if (init.headers.accept === "text/event-stream") sent.push(new URL(address).pathname);
    return fetch(address, init);
  };
  const options = { url, token, fetch: share_streams({ url, token, fetch: noting }) };
  return { sent, agent: new RemoteAgent(options), host: new RemoteHost(options) };
}

test("watches, subscriptions and turns take one connection, and resume when it drops", async () => {
  const { model, reply } = manual_model();
  const site = await served({ model });
  const { agent, sent } = sharing(site.url);
  const session = await agent.sessions.create();
  const watches = Array.from({ length: 20 }, () => watching(session));
  const heard = [];
  onTestFinished(session.subscribe((event) => heard.push(event)));
  const events = Array.fromAsync(await session.prompt({ query: "Go" }));
  const { say, end } = await reply();
  say("一", "two");
  for (const { when } of watches) await when({ text: "一two" });
  expect(sent).toEqual(["/v1/streams"]);

  site.drop();
  say(" three");
  for (const { when } of watches) await when({ text: "一two three" });
  end();
  expect(text_in(await events)).toBe("一two three");
  await until(() => expect(text_in(heard)).toBe("一two three"));
});

test("when a change reaches another host the streams move there, and their readers notice nothing", async () => {
  const local = host();
  const site = await front();
  const handlers = [0, 1].map(() => create_handler({ token: TOKEN, ...serving(local) }));
  for (const handler of handlers) onTestFinished(handler.close);
  let current = 0;
  site.fetch = (request) => handlers[current].fetch(request);
  const { agent, sent } = sharing(site.url);
  const session = await agent.sessions.create();
  const first = watching(session);
  await first.when({ connection: "open" });
  current = 1;
  await watching(session).when({ connection: "open" });
  await session.set({ title: "Moved" });
  await first.when({ title: "Moved" });
  expect(sent).toHaveLength(2);
  expect(first.views.map(({ connection }) => connection)).not.toContain("connecting");
});

test("each stream is its user's own, counts against that user's limit, and is nothing but a stream", async () => {
  const authorize = (request) => ({ user: request.headers.get("authorization").slice(7) });
  const site = await front();
  const handler = create_handler({ authorize, max_user_streams: 3, ...serving(host()) });
  onTestFinished(handler.close);
  site.fetch = handler.fetch;
  const session = await sharing(site.url, "ann").agent.sessions.create();
  const view = `agents/a/sessions/${session.id}/view`;
  const post = (user, path, open) =>
    site.request(`v1/${path}`, {
      method: "POST",
      headers: { authorization: `Bearer ${user}` },
      body: JSON.stringify({ open: open.map((each, id) => ({ id, ...each })) }),
    });
  async function connect(user, open) {
    const stream = sse(await post(user, "streams", open));
    const [opened, ...pieces] = await stream.take(open.length + 1);
    return { ...stream, id: opened.data.id, statuses: pieces.map(({ data }) => data.status ?? 200).sort() };
  }

  const others = [{ path: view }, { path: "host" }, { path: "streams", body: "{}" }];
  expect((await connect("bob", others)).statuses).toEqual([404, 404, 404]);
  expect((await post("bob", "streams", [{ path: "../healthz" }])).status).toBe(400);
  const own = await connect("ann", [{ path: view }, { path: view }, { path: view }]);
  expect(own.statuses).toEqual([200, 200, 429]);
  expect((await post("bob", `streams/${own.id}`, [])).status).toBe(404);
  await own.close();
  await until(async () =>
    expect((await connect("ann", [{ path: view }, { path: view }])).statuses).toEqual([200, 200]),
  );
});
