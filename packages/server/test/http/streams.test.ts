import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { host_of } from "../../../host/src/agent/host.ts";
import { run } from "../../../host/test/support/index.ts";
import { manual_model, SESSIONS, served, serving, sse, TOKEN, text_in, until } from "./support.ts";

const data = (frames) => frames.map((frame) => frame.event ?? frame.data.text ?? frame.data.type);

async function started(options = {}) {
  const { model, reply } = manual_model();
  const site = await served({ model }, options);
  const session = await site.local.create("s");
  const open = async (path, id) =>
    sse(await site.request(`${SESSIONS}/s/${path}`, { headers: id && { "last-event-id": id } }));
  /** Straight from the handler, so that no socket's buffer hides what the server holds. */
  const direct = (path) =>
    site.handler.fetch(
      new Request(`${site.url}${SESSIONS}/s/${path}`, { headers: { authorization: `Bearer ${TOKEN}` } }),
    );
  return { site, session, reply, open, direct };
}

test.each(["session", "turn"])("a %s's client that drops after event 3 gets 4 to 6 once", async (kind) => {
  const { session, reply, open } = await started();
  let stream = kind === "session" && (await open("events"));
  const turn = await session.prompt({ query: "Go." });
  const path = kind === "session" ? "events" : `turns/${turn.id}/events`;
  stream ||= await open(path);
  const { say, end } = await reply();
  say("2", "3");
  const before = await stream.take(4);
  expect(data(before)).toEqual(["open", "turn_start", "2", "3"]);
  await stream.close();
  say("4", "5", "6");
  end();
  expect(await turn.finished).toMatchObject({ success: true, text: "23456" });
  const after = await (await open(path, before[3].id)).take(6);
  expect(data(after.slice(0, 5))).toEqual(["open", "4", "5", "6", "step_finish"]);
  expect(after[5].data.type).toBe("turn_finish");
});

test("an id from another process, or nonsense, gets an explicit reload", async () => {
  const { site, session, reply, open } = await started();
  const [{ id }] = await (await open("events")).take(1);
  const turn = await session.prompt({ query: "Go." });
  (await reply()).say("a");
  site.mount(serving(site.local));
  for (const last of [id, "nonsense", `${id}999`]) {
    expect(data(await (await open("events", last)).take(1))).toEqual(["reload"]);
    expect(data(await (await open(`turns/${turn.id}/events`, last)).take(3))).toEqual(["reload", "turn_start", "a"]);
  }
});

test("a turn that is no longer kept is told from the log", async () => {
  const site = await served({ replies: [{ text: ["a", "b"] }, "c"] });
  const session = await site.local.create("s");
  const { turn_id } = await run(session, "One.");
  await run(session, "Two.");
  const frames = await sse(await site.request(`${SESSIONS}/s/turns/${turn_id}/events`)).take(Infinity);
  expect(data(frames)).toEqual(["open", "turn_start", "ab", "step_finish", "ab"]);
  expect((await site.request(`${SESSIONS}/s/turns/nope/events`)).status).toBe(404);
});

test("a slow reader holds little: a turn's waits, a subscriber reloads, and a watcher skips ahead", async () => {
  const { session, reply, direct, open } = await started({ max_backlog_bytes: 400_000 });
  const [subscriber, watcher, fast] = [await direct("events"), await direct("view"), await open("events")];
  const turn = await session.prompt({ query: "Go." });
  const slow = await direct(`turns/${turn.id}/events`);
  const { say, end } = await reply();
  await fast.take(2);
  for (let round = 0; round < 20; round++) {
    say(...Array(100).fill("x".repeat(1000)));
    expect(text_in((await fast.take(100)).map((frame) => frame.data))).toHaveLength(100_000);
  }
  end();
  await turn.finished;

  const held = async (response) => {
    const reader = response.body.getReader();
    return (await reader.read().finally(() => reader.releaseLock())).value.length;
  };
  for (const response of [slow, subscriber]) expect(await held(response)).toBeLessThan(70_000);
  await held(watcher);
  expect((await sse(watcher).take(1))[0].data).toContainEqual({ path: ["status"], set: "idle" });
  expect((await sse(slow).take(Infinity)).at(-1).data.type).toBe("turn_finish");
  expect(data(await sse(subscriber).take(1))).toEqual(["reload"]);
});

test("streams are limited in number, and a reader that has stalled loses its place", async () => {
  const { direct } = await started({ max_streams: 1, heartbeat_ms: 20, stall_ms: 500 });
  await direct("events");
  expect((await direct("events")).status).toBe(503);
  await until(async () => expect((await direct("events")).status).toBe(200));
});

test("closing the handler ends streams, refuses requests and stops no turn", async () => {
  const { site, session, reply, open } = await started();
  const turn = await session.prompt({ query: "Go." });
  const stream = await open(`turns/${turn.id}/events`);
  await stream.take(2);
  await site.handler.close();
  expect(await stream.take(Infinity)).toEqual([]);
  const refused = await site.request("v1/agents");
  expect([refused.status, refused.headers.get("connection")]).toEqual([503, "close"]);
  const { say, end } = await reply();
  say("Done.");
  end();
  expect((await turn.finished).success).toBe(true);
});

test("nothing of a session stays in memory once its clients have gone", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const site = await served({ replies: () => "Hi.", max_idle_sessions: 0 }, { max_resumable: 2 });
  const { sessions: store } = await host_of(site.local.agent).enter(site.local.workspace);
  const agent = site.remote();
  const held = [];
  for (let count = 0; count < 30; count++) {
    const session = await agent.sessions.create();
    const stops = [session.subscribe(() => {}), session.watch().subscribe(() => {})];
    await run(session, "Go.");
    held.push(new WeakRef(store.controller(session.id)));
    for (const stop of stops) stop();
  }
  await until(() => {
    collect();
    expect(held.filter((controller) => controller.deref()).length).toBeLessThan(5);
  });
});
