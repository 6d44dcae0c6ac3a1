// @module-tag slow
import { setTimeout as sleep } from "node:timers/promises";
import { RemoteHost } from "@downcity/agent/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { event_of } from "../../../host/test/support/index.ts";
import { text_in } from "../../../server/test/http/support.ts";
import { start_relay, use_postgres } from "../../../storage-postgres/test/support/fixture.ts";
import { make_fleet, TOKEN } from "./fleet.ts";

const postgres = use_postgres();
const soon = (read) => expect.poll(read, { timeout: 60_000, interval: 25 });
vi.setConfig({ testTimeout: 180_000 });

/** The first host reaches the database through a relay. */
async function two_hosts(storage_options) {
  const fleet = make_fleet(temp_folder(), postgres.server.url, { schema: postgres.schema, ...storage_options });
  onTestFinished(fleet.stop);
  const model = (name) => ({ use: "./paced-model.mjs", options: { name } });
  fleet.configure({
    agents: { worker: { model: model("usual"), plugins: ["./paced-work.mjs"] }, spare: { model: model("other") } },
    groups: { team: { members: ["worker"], dispatch_strategy: "./everyone.mjs" } },
  });
  const relay = await start_relay(postgres.server);
  const hosts = await Promise.all([fleet.add_host(relay.url), fleet.add_host()]);
  return { fleet, relay, hosts, agents: hosts.map((host) => fleet.client([host])) };
}

function watch(session) {
  const watching = session.watch();
  onTestFinished(watching.subscribe(() => {}));
  return () => watching.get_view();
}

const output_in = (events) => events.flatMap(({ type, text }) => (type === "tool_output" ? text : [])).join("");

test("text and output are live on another host, and a dropped database connection cuts off no call", async () => {
  const { fleet, relay, hosts, agents } = await two_hosts({ lease_ms: 60_000 });
  const own = await (await agents[0].sessions.create({ id: "s" })).prompt({ query: "Go" });
  const there = await agents[1].sessions.get("s");
  const followed = await there.active_turn();
  await event_of(followed, "text_delta");
  const view = watch(there);
  await soon(view).toMatchObject({ text: "One, two, " });
  fleet.open("text");
  await soon(() => Object.values(view().outputs)).toEqual(["first\n"]);
  expect(view().text).toBe("");

  const mend = relay.cut();
  fleet.open("first");
  // The other host tries for the lease several times in this while.
  await sleep(2500);
  mend();
  await soon(() => Object.values(view().outputs)).toEqual(["first\nsecond\n"]);
  await postgres.server.query(
    "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'downcity'",
  );
  fleet.open("second");

  const events = await Array.fromAsync(followed);
  expect(events).toEqual(await Array.fromAsync(own));
  expect([text_in(events), output_in(events)]).toEqual([
    `One, two, three. usual in ${hosts[0].child.pid}`,
    "first\nsecond\n",
  ]);
  expect(events.find(({ type }) => type === "tool_result")).toMatchObject({ output: "printed" });
  expect(fleet.runs()).toHaveLength(1);
});

test("a member's progress is live on another host, and a session is archived or removed there in mid-call", async () => {
  const { fleet, hosts, agents } = await two_hosts();
  const [one, two] = hosts.map(({ url }) => new RemoteHost({ url, token: TOKEN }).group("team"));
  const here = await one.sessions.create();
  const there = await two.sessions.get(here.id);
  const heard = [];
  onTestFinished(there.subscribe(({ event }) => event && heard.push(event)));
  const view = watch(there);
  await soon(view).toMatchObject({ status: "idle" });
  await here.prompt({ query: "Go" });
  await soon(() => [view().members.worker?.text, text_in(heard)]).toEqual(["One, two, ", "One, two, "]);
  fleet.open("text");
  await soon(() => [Object.values(view().members.worker.outputs), output_in(heard)]).toEqual([["first\n"], "first\n"]);

  for (const [how, code] of [
    ["archive", "SESSION_ARCHIVED"],
    ["remove", "SESSION_NOT_FOUND"],
  ]) {
    const turn = await (await agents[0].sessions.create({ id: how })).prompt({ query: "Go" });
    await event_of(turn, "tool_output");
    await agents[1].sessions[how](how);
    expect(await turn.finished).toMatchObject({ stop_reason: "stopped" });
    for (const agent of agents) await expect(agent.sessions.get(how)).rejects.toMatchObject({ code });
  }

  for (const gate of ["first", "second"]) fleet.open(gate);
  await soon(() => heard.at(-1).type).toBe("turn_finish");
  expect([text_in(heard), output_in(heard)]).toEqual([
    `One, two, three. usual in ${hosts[0].child.pid}`,
    "first\nsecond\n",
  ]);
});

test("a killed host's text is taken back, and the session keeps its model and title", async () => {
  const { fleet, hosts, agents } = await two_hosts({ lease_ms: 3000 });
  const here = await agents[0].sessions.create({ id: "s" });
  await here.prompt({ query: "Go" });
  const [, model] = (await new RemoteHost({ url: hosts[0].url, token: TOKEN }).info()).models.text;
  await here.set({ model });
  const there = await agents[1].sessions.get("s");
  await there.set({ title: "Kept" });
  const followed = await there.active_turn();
  await event_of(followed, "text_delta");
  hosts[0].child.kill("SIGKILL");
  await hosts[0].exited;
  for (const gate of ["text", "first", "second"]) fleet.open(gate);

  const events = await Array.fromAsync(followed);
  expect(events.find(({ type }) => type === "retry")).toMatchObject({ error: { code: "STEP_RESTARTED" } });
  expect(text_in(events)).toBe(`One, two, three. other in ${hosts[1].child.pid}`);
  expect(await there.info()).toMatchObject({ model, title: "Kept" });
  expect((await agents[1].sessions.list()).items).toMatchObject([{ id: "s", title: "Kept" }]);
});
