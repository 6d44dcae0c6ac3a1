import { readFileSync } from "node:fs";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { action, calls, gate, host, plugin, project } from "../support/index.ts";

function jobs(extras = {}) {
  const ran = [];
  const actions = {
    tick: action((input, { caller }) => ran.push({ ...input, caller })),
    set: action((job, { schedule }) => schedule.set({ action: "tick", ...job })),
    remove: action(({ id }, { schedule }) => schedule.remove(id)),
    list: action((_input, { schedule }) => schedule.list()),
  };
  return { ran, plugins: [plugin("p", { actions, ...extras })] };
}
const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

test("each job runs once, in one of the hosts that have entered, and can be replaced or removed", async () => {
  const { ran, plugins } = jobs();
  const { open } = project();
  const hosts = [open({ plugins }), open({ plugins }), open({ plugins })];
  await Promise.all(hosts.map(({ names }) => names()));
  const { call } = hosts[0];
  await call("p_set", { id: "gone", at: Date.now() + 1e6 });
  await call("p_set", { id: "j0", at: Date.now() + 1e6, input: { n: -1 } });
  expect([await call("p_remove", { id: "gone" }), await call("p_remove", { id: "gone" })]).toEqual([true, false]);
  const at = Date.now() + 300;
  await Promise.all(
    Array.from({ length: 20 }, (_, n) => hosts[n % 3].call("p_set", { id: `j${n}`, at, input: { n } })),
  );
  await until(() => expect(ran).toHaveLength(20));
  await Promise.all(hosts.slice(1).map(({ agent }) => agent.dispose()));
  expect(ran.map(({ n }) => n).sort((a, b) => a - b)).toEqual([...Array(20).keys()]);
  expect(ran.find(({ n }) => n === 0).caller).toEqual({ type: "schedule", plugin: "p", job_id: "j0" });
  expect(await call("p_list")).toEqual([]);
});

test("runs that were missed while down happen once, though the plugin sets its job again as it enters", async () => {
  const { ran, plugins } = jobs({
    enter_workspace: ({ schedule }) => schedule.set({ id: "daily", action: "tick", cron: "0 9 * * *" }),
  });
  const { open } = project();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 5 * 86_400_000 });
  const before = open({ plugins });
  await before.names().finally(() => before.agent.dispose().finally(vi.useRealTimers));
  const brief = open({ plugins, run_jobs: false });
  expect((await brief.call("p_list"))[0].next_at).toBeLessThan(Date.now());

  const { agent, call } = open({ plugins });
  await until(async () => expect((await call("p_list"))[0].next_at).toBeGreaterThan(Date.now()));
  await until(() => expect(ran).toHaveLength(1));
  await agent.dispose();
  expect(ran).toHaveLength(1);
});

test.each(["goes on", "restarts"])(
  "a job runs on time after the clock jumped two days ahead and back, if the host %s",
  async (how) => {
    const [start, hour] = [Date.parse("2030-01-01T08:10Z"), 3_600_000];
    vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"], now: start, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const { ran, plugins } = jobs();
    const { open } = project();
    let current = open({ plugins });
    const next_at = async () => (await current.call("p_list"))[0].next_at;
    const set_clock = async (time) => {
      vi.setSystemTime(time);
      await vi.advanceTimersByTimeAsync(30_000);
    };
    await current.call("p_set", { id: "hourly", cron: "0 * * * *", time_zone: "UTC" });
    await set_clock(start + 48 * hour);
    await until(() => expect(ran).toHaveLength(1));
    if (how === "restarts") await current.agent.dispose();
    await set_clock(start);
    if (how === "restarts") current = open({ plugins });
    await until(async () => expect(await next_at()).toBe(Date.parse("2030-01-01T09:00Z")));
    await set_clock(Date.parse("2030-01-01T09:00Z"));
    await until(() => expect(ran).toHaveLength(2));
    expect(await next_at()).toBe(Date.parse("2030-01-01T10:00Z"));
  },
);

test("a job goes through the hooks, and never runs in a second project that reuses the id", async () => {
  const { ran, plugins } = jobs({ before_tool: ({ name }) => (name === "p_tick" ? "deny" : "allow") });
  const { open, root } = project();
  await open({ plugins, run_jobs: false }).call("p_set", { id: "j", at: 0 });
  const workspace = new Workspace({ id: "w", path: temp_folder(), storage: new LocalStorage({ root }) });
  expect(await open({ plugins }).agent.call_tool({ workspace, name: "p_list" })).toEqual([]);

  const messages = [];
  await open({ plugins, on_log: ({ message }) => messages.push(message) }).names();
  await until(() => expect(messages).toContainEqual(expect.stringMatching(/"j" failed.*denied/)));
  expect(ran).toEqual([]);
});

test("the log is rewritten before it grows long, and other hosts follow", async () => {
  const { plugins } = jobs();
  const { open, scope } = project();
  const [one, two] = [open({ plugins }), open({ plugins })];
  await two.call("p_set", { id: "kept", at: 4e12 });
  for (let n = 0; n < 120; n++) await one.call("p_set", { id: "j", at: 4e12 + n });
  expect(readFileSync(`${scope}/schedule.jsonl`, "utf8").split("\n").length).toBeLessThan(30);
  expect((await two.call("p_list")).map((job) => job.next_at)).toEqual([4e12, 4e12 + 119]);
});

test("times are read in their zone, and what cannot be scheduled is refused", async () => {
  const { call } = host({ plugins: jobs().plugins });
  const next = async (job) => new Date((await call("p_set", { id: "j", ...job })).next_at).toISOString();
  expect(await next({ at: "2090-01-31T09:00", time_zone: "Asia/Shanghai" })).toBe("2090-01-31T01:00:00.000Z");
  expect(await next({ at: "2090-01-31 09:00:30+02:00" })).toBe("2090-01-31T07:00:30.000Z");
  expect(await next({ cron: "30 9 * * *", time_zone: "Asia/Shanghai" })).toContain("T01:30:00");
  const bad = [
    {},
    { at: 1, cron: "* * * * *" },
    { at: "01/02/2090" },
    { at: "2090-02-30" },
    { cron: "often" },
    { at: 1, time_zone: "Mars" },
    { at: 1, action: "none" },
  ];
  for (const job of bad)
    await expect(next(job), JSON.stringify(job)).rejects.toMatchObject({ code: "INVALID_SCHEDULE" });
  await expect(next({ cron: "0 9 * * *", timezone: "Asia/Tokyo" })).rejects.toThrow("no option `timezone`");
});

test("a job that falls due while the Agent is being disposed runs after the restart", async () => {
  const { ran, plugins } = jobs();
  const { open } = project();
  const held = gate();
  const first = open({ plugins, tools: { stuck: action(() => held.pass()) }, replies: [calls("stuck")] });
  await (await first.create()).prompt({ query: "Go" });
  await held.reached;
  await first.call("p_set", { id: "j", at: Date.now() + 500 });
  await first.agent.dispose();
  await open({ plugins }).names();
  await until(() => expect(ran).toHaveLength(1));
});
