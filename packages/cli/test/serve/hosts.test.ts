// @module-tag slow
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { event_of } from "../../../host/test/support/index.ts";
import { text_in } from "../../../server/test/http/support.ts";
import { missing_postgres, start_postgres } from "../../../storage-postgres/test/support/postgres.ts";
import { job, make_fleet } from "./fleet.ts";

const SESSIONS = Number(process.env.DOWNCITY_TEST_SESSIONS ?? 24);
const LEASE_MS = 3000;
const PATIENT = { timeout: 30_000 + SESSIONS * 500, interval: 50 };
vi.setConfig({ testTimeout: 90_000 + SESSIONS * 1500 });

let postgres;
beforeAll(async () => {
  postgres = missing_postgres ? undefined : await start_postgres();
});
afterAll(() => postgres?.stop());

function fleet_for(context, schema) {
  if (missing_postgres) context.skip(missing_postgres);
  const fleet = make_fleet(temp_folder(), postgres.url, { schema, lease_ms: LEASE_MS });
  onTestFinished(fleet.stop);
  return fleet;
}

test("any host takes a prompt, an approval, a stop or a subscription, and a job runs on one", async (context) => {
  const fleet = fleet_for(context, "calm");
  const hosts = await fleet.add_hosts(3);
  const agents = hosts.map((host) => fleet.client([host]));
  await agents[0].sessions.create({ id: "s" });
  const [a, b, c] = await Promise.all(agents.map((agent) => agent.sessions.get("s")));
  const heard = [];
  onTestFinished(c.subscribe((event) => heard.push(event)));
  const watch = b.watch();
  onTestFinished(watch.subscribe(() => {}));
  await c.resume();

  const turn = await a.prompt({ query: job("one", ["gated"]) });
  const { approval_id } = await event_of(turn, "approval_request");
  await vi.waitFor(
    () => expect(watch.get_view()).toMatchObject({ status: "running", approvals: [{ approval_id }] }),
    PATIENT,
  );
  expect((await b.prompt({ query: job("two", ["gated"]) })).id).toBe(turn.id);
  await c.respond({ approval_id, approved: true });
  await vi.waitFor(() => expect(heard.filter((event) => event.type === "approval_request")).toHaveLength(2), PATIENT);
  await b.stop();
  expect(await turn.finished).toMatchObject({ stop_reason: "stopped" });
  expect(fleet.runs()).toEqual([["one/0", String(hosts[0].child.pid)]]);
  const types = (events) => events.map((event) => event.type).filter((type) => type !== "text_delta");
  const events = await Array.fromAsync(turn);
  await vi.waitFor(() => expect([types(heard), text_in(heard)]).toEqual([types(events), text_in(events)]), PATIENT);
  await vi.waitFor(
    async () => expect(watch.get_view()).toMatchObject({ status: "idle", messages: await a.messages() }),
    PATIENT,
  );

  const tags = Array.from({ length: 9 }, (_, index) => `job-${index}`);
  await Promise.all(
    tags.map((tag, index) => agents[index % 3].call_tool({ name: "work_plan", input: { tag, ms: 1000 } })),
  );
  await vi.waitFor(() => expect(fleet.runs().length).toBeGreaterThan(tags.length), PATIENT);
  // Stopping waits for jobs under way, so a second run of one would be in the ledger by then.
  for (const { child, exited } of hosts) expect(child.kill("SIGTERM") && (await exited)).toEqual([0, null]);
  expect(
    fleet
      .runs()
      .slice(1)
      .map(([tag]) => tag)
      .sort(),
  ).toEqual(tags);
});

test("a host that is told to stop leaves its turn to another", async (context) => {
  const fleet = fleet_for(context, "rolling");
  const [leaving, staying] = await fleet.add_hosts(2);
  const session = await fleet.client([leaving]).sessions.create({ id: "s" });
  await event_of(await session.prompt({ query: job("t", ["mark", "mark"], 1000) }), "step_finish");
  leaving.child.kill("SIGTERM");
  expect(await leaving.exited).toEqual([0, null]);
  const there = await fleet.client([staying]).sessions.get("s");
  await (await there.active_turn())?.finished;
  expect((await there.messages()).at(-1).content).toEqual([{ type: "text", text: "Done with t" }]);
  expect(fleet.runs().map(([tag]) => tag)).toEqual(["t/0", "t/1"]);
});

test("a host that wakes after a takeover does not answer from what it knew", async (context) => {
  const fleet = fleet_for(context, "waking");
  const [paused, other] = await fleet.add_hosts(2);
  const here = await fleet.client([paused]).sessions.create({ id: "s" });
  const first = await event_of(await here.prompt({ query: job("old", ["gated"]) }), "approval_request");
  const readers = await Promise.all([0, 1].map(() => fleet.client([paused]).sessions.get("s")));
  paused.child.kill("SIGSTOP");
  const there = await fleet.client([other]).sessions.get("s");
  await (await there.respond({ approval_id: first.approval_id, approved: true })).finished;
  const turn = await there.prompt({ query: job("new", ["gated"]) });
  const { approval_id } = await event_of(turn, "approval_request");

  // These wait in the host's sockets, so it reads them before it hears from the database.
  const answers = Promise.all([readers[0].messages(), readers[1].respond({ approval_id, approved: true })]);
  await new Promise((resolve) => setTimeout(resolve, 200));
  paused.child.kill("SIGCONT");
  const [messages, answered] = await answers;
  expect(messages.filter(({ role }) => role === "user")).toHaveLength(2);
  expect(await answered.finished).toMatchObject({ turn_id: turn.id, text: "Done with new" });
  expect(fleet.runs().map(([tag]) => tag)).toEqual(["old/0", "new/0"]);
});

test(`${SESSIONS} sessions lose nothing and run no tool twice through a kill, a pause and a database restart`, async (context) => {
  const fleet = fleet_for(context, "storm");
  const hosts = await fleet.add_hosts(3);
  const [killed, paused] = hosts;
  const agent = fleet.client(hosts, { silence_ms: 3 * LEASE_MS, reconnect_ms: 240_000 });
  const tools = ["mark", "gated", "mark"];
  let storm = true;

  /** One user, who prompts until the storm is over and answers each approval. */
  async function work(index) {
    const session = await agent.sessions.create();
    const turns = [];
    do {
      const tag = `s${index}-${turns.length}`;
      const turn = await session.prompt({ id: tag, query: job(tag, tools, 150) });
      const events = [];
      for await (const event of turn) {
        events.push(event);
        if (event.type === "approval_request")
          await session.respond({ approval_id: event.approval_id, approved: true });
      }
      turns.push({ tag, events, result: await turn.finished });
    } while (storm);
    return { session, turns };
  }
  const working = Promise.all(Array.from({ length: SESSIONS }, (_, index) => work(index)));
  const runs_on = (host) => fleet.runs().filter(([, pid]) => Number(pid) === host.child.pid).length;
  /** Waits until the host is in the middle of work. */
  const busy = (host, from = runs_on(host)) =>
    Promise.race([working, vi.waitFor(() => expect(runs_on(host)).toBeGreaterThan(from + SESSIONS / 8), PATIENT)]);

  await busy(killed);
  killed.child.kill("SIGKILL");
  await busy(paused);
  paused.child.kill("SIGSTOP");
  await new Promise((resolve) => setTimeout(resolve, 2 * LEASE_MS + 2000));
  await busy(hosts[2]);
  paused.child.kill("SIGCONT");
  await busy(paused);
  await postgres.restart("immediate");
  await busy(hosts[2]);
  storm = false;

  const outcomes = await working;
  const ran = fleet.runs().map(([tag]) => tag);
  const marks = new Set(ran);
  expect(ran).toHaveLength(marks.size);
  let cut_off = 0;
  for (const { session, turns } of outcomes) {
    const messages = await session.messages();
    expect(messages.filter(({ role }) => role === "user").map(({ id }) => id)).toEqual(turns.map(({ tag }) => tag));
    for (const { tag, events, result } of turns) {
      expect(result, tag).toMatchObject({ success: true, text: `Done with ${tag}` });
      expect(text_in(events), tag).toBe(`Step 0. Step 1. Step 2. Done with ${tag}`);
      const stored = messages.filter((message) => message.role === "tool" && message.turn_id === result.turn_id);
      const outcome = ({ call_id, output, error }) => ({ call_id, output, error });
      expect(events.filter(({ type }) => type === "tool_result").map(outcome), tag).toEqual(stored.map(outcome));
      expect(stored, tag).toHaveLength(tools.length);
      for (const [step, { error }] of stored.entries()) {
        if (error) cut_off++;
        expect(error === "OUTCOME_UNKNOWN" || (!error && marks.has(`${tag}/${step}`)), `${tag}/${step}: ${error}`).toBe(
          true,
        );
      }
    }
  }
  const turns = outcomes.flatMap((each) => each.turns).length;
  await context.annotate(`${turns} turns, ${ran.length} tool runs, ${cut_off} calls cut off`);
});
