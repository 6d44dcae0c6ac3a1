import { join } from "node:path";
import { RemoteAgent } from "@downcity/agent/client";
import { MemoryStorage } from "@downcity/workspace";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { z } from "zod";
import { action, calls, event_of, never, project, run } from "../../../host/test/support/index.ts";
import { front, manual_model, served, serving, TOKEN, text_in, until } from "../http/support.ts";

function collect(turn) {
  const events = [];
  const done = (async () => {
    for await (const event of turn) events.push(event);
  })();
  return { events, done, reaches: (text) => until(() => expect(text_in(events)).toBe(text)) };
}

test("a turn and a subscription lose and repeat nothing across dropped connections and a change of host", async () => {
  const { model, reply } = manual_model();
  const site = await served({ model });
  const session = await site.remote().sessions.create();
  const heard = [];
  let reloads = 0;
  const unsubscribe = session.subscribe((event) => heard.push(event), { on_reload: () => reloads++ });
  const turn = await session.prompt({ query: "Go." });
  const { events, done, reaches } = collect(turn);
  const { say, end } = await reply();
  for (const text of ["a", "ab", "abc"]) {
    site.drop();
    say(text.at(-1));
    await reaches(text);
  }
  await until(() => expect(heard).toEqual(events));
  expect(reloads).toBe(0);

  site.mount(serving(site.local));
  site.drop();
  say("d");
  end();
  await done;
  expect(events.map((event) => event.type).join(" ")).toBe(
    `turn_start ${"text_delta ".repeat(4)}step_finish turn_finish`,
  );
  expect(await turn.finished).toMatchObject({ success: true, text: "abcd" });
  await until(() => expect(reloads).toBe(1));
  unsubscribe();
});

test("a request whose answer was lost takes effect once", async () => {
  const site = await served({ replies: ["Once."] });
  const seen = new Set();
  const lossy = async (url, init) => {
    const response = await fetch(url, init);
    const name = init.method + url;
    if (init.method === "GET" || seen.has(name)) return response;
    seen.add(name);
    throw new TypeError("fetch failed");
  };
  const { sessions } = site.remote({ fetch: lossy });
  const session = await sessions.create();
  expect((await run(session, "Go.")).text).toBe("Once.");
  expect(await session.messages()).toHaveLength(2);
  expect((await sessions.list()).items).toHaveLength(1);
  await sessions.remove(session.id);
  expect((await sessions.list()).items).toEqual([]);
});

test("a second try does not take somebody else's session for the one that it made", async () => {
  const site = await served();
  await site.local.create("taken");
  let tries = 0;
  const flaky = (url, init) => (tries++ === 0 ? Promise.reject(new TypeError("fetch failed")) : fetch(url, init));
  const creating = site.remote({ id: "a", fetch: flaky }).sessions.create({ id: "taken" });
  await expect(creating).rejects.toMatchObject({ code: "SESSION_EXISTS" });
});

test("a tool call is never sent twice", async () => {
  let runs = 0;
  const site = await served({ tools: { cut: action(() => void (++runs && site.drop())) } });
  await expect(site.remote().call_tool({ name: "cut" })).rejects.toMatchObject({ code: "CONNECTION_FAILED" });
  expect(runs).toBe(1);
});

test("a silent server counts as lost", async () => {
  const site = await served({ replies: ["Hi."] });
  const answer = site.fetch;
  const hung = new Set();
  site.fetch = (request) => {
    const kind = request.url.split("/").at(-1);
    return hung.has(kind) ? answer(request) : hung.add(kind) && never();
  };
  expect((await run(await site.remote({ id: "a", silence_ms: 500 }).sessions.create(), "Go.")).text).toBe("Hi.");
});

test("a turn that waits for approval outlives a restart of the server", async () => {
  const place = project();
  const tools = { pay: action(() => "ok", { approval: true }) };
  const first = place.open({ tools, replies: [{ text: ["I will", " pay."], ...calls("pay") }] });
  const site = await front();
  const handler = site.mount(serving(first));
  const session = await site.remote().sessions.create();
  const turn = await session.prompt({ query: "Pay." });
  const { approval_id } = await event_of(turn, "approval_request");
  await handler.close();
  await first.agent.dispose();
  const second = place.open({ tools, replies: ["Paid."] });
  site.mount(serving(second));
  await until(async () => expect(await session.active_turn()).toBeDefined());
  await session.respond({ approval_id, approved: true });
  const events = await Array.fromAsync(turn);
  expect(text_in(events)).toBe("I will pay.Paid.");
  expect(events.filter((event) => /turn_start|tool_call|approval/.test(event.type))).toHaveLength(3);
});

test("`finished` resolves with an error when the server stays away", async () => {
  const site = await served({ replies: never });
  const session = await site.remote({ reconnect_ms: 200 }).sessions.create();
  const turn = await session.prompt({ query: "Go." });
  await event_of(turn, "turn_start");
  site.fetch = site.drop;
  site.drop();
  expect(await turn.finished).toMatchObject({
    success: false,
    stop_reason: "error",
    error: { code: "CONNECTION_FAILED" },
  });
  expect((await Array.fromAsync(turn)).at(-1).type).toBe("turn_finish");
});

test("an answer that fails a refinement is a failure", async () => {
  const session = await (await served({ replies: ['{"n":1}'] })).remote().sessions.create();
  const output = z.object({ n: z.number().refine((n) => n % 2 === 0, "not even") });
  expect(await run(session, "Go.", { output })).toMatchObject({ success: false, error: { code: "INVALID_OUTPUT" } });
});

test("bad options are refused without repeating the token", () => {
  const bad = [{ token: TOKEN }, { url: "localhost:1", token: TOKEN }, { url: "http://localhost", token: "secret ü" }];
  for (const options of bad) {
    expect(() => new RemoteAgent(options)).toThrow(expect.objectContaining({ code: "INVALID_OPTION" }));
    expect(() => new RemoteAgent(options)).not.toThrow(/secret/);
  }
});

test("the client bundles for a browser, small and with no other package but eventsource-parser", async () => {
  const { outputFiles, metafile } = await build({
    entryPoints: [join(import.meta.dirname, "../../src/client/index.ts")],
    conditions: ["@downcity/source"],
    ...{ bundle: true, minify: true, write: false, metafile: true, format: "esm", platform: "browser" },
  });
  const packages = Object.keys(metafile.inputs).flatMap((path) => /node_modules\/([^/]+)/.exec(path)?.[1] ?? []);
  expect([...new Set(packages)]).toEqual(["eventsource-parser"]);
  expect(outputFiles[0].contents.length).toBeLessThan(35_000);
});

test("close() through a host that is not the writer stops the turn, but leaves an approval waiting", async () => {
  const { open } = project({}, { storage: Object.assign(new MemoryStorage(), { shared: true }) });
  const tools = { pay: action(() => "paid", { approval: true }) };
  const writer = open({ tools, replies: [calls("pay"), never] });
  const site = await front();
  site.mount(serving(open({ tools })));
  const turn = await (await writer.create("s")).prompt({ query: "Go" });
  const { approval_id } = await event_of(turn, "approval_request");
  const remote = await site.remote().sessions.get("s");
  await remote.close();
  await remote.respond({ approval_id, approved: true });
  expect(await event_of(turn, "tool_result")).toMatchObject({ output: "paid" });
  await remote.close();
  expect((await turn.finished).stop_reason).toBe("stopped");
});
