import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Agent } from "@downcity/agent";
import { check_plugin, scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import task from "../src/index.ts";

const patiently = { timeout: 20_000 };

/** Each call of the result is a new Agent on the same project and storage, as another process would make. */
function project(path = temp_folder(), root = temp_folder()) {
  return ({ replies = [], options, ...rest } = {}) => {
    const model = scripted_model(replies);
    const agent = new Agent({ id: "a", model, plugins: [task(options)], ...rest });
    const workspace = new Workspace({ id: "w", path, storage: new LocalStorage({ root }) });
    onTestFinished(() => agent.dispose());
    const call = (action, input) => agent.call_tool({ workspace, name: `task_${action}`, input });
    const find = async (id) => (await call("list")).tasks.find((task) => task.id === id);
    const statuses = async (id) => (await find(id)).runs.map((run) => run.status);
    return { agent, workspace, model, call, find, statuses, session: (id) => agent.sessions.get(id, { workspace }) };
  };
}

const open = (options) => project()(options);
const gated = (execute) => ({ ship: { description: "Ships.", approval: true, execute } });
const ship = { calls: [{ name: "ship" }] };
const hang = ({ abortSignal }) =>
  new Promise((_, reject) => abortSignal.addEventListener("abort", () => reject(abortSignal.reason)));

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(task)).resolves.toBeUndefined();
});

test("the model schedules a prompt, which runs in a session of its own", async () => {
  const schedule = { calls: [{ name: "task_schedule", input: { prompt: "Check the build.", in_minutes: 0 } }] };
  const host = open({
    replies: ({ prompt }, index) =>
      index === 0 ? schedule : prompt.at(-1).role === "user" ? "It is green." : "Will do.",
  });
  const session = await host.agent.sessions.create({ workspace: host.workspace });
  expect(await (await session.prompt({ query: "Later, please." })).finished).toMatchObject({ text: "Will do." });

  const listed = async () => (await host.call("list")).tasks;
  await expect
    .poll(listed, patiently)
    .toMatchObject([{ status: "ended", runs: [{ status: "done", text: "It is green." }] }]);
  const messages = await (await host.session((await listed())[0].runs[0].session_id)).messages();
  expect(messages.map((message) => message.role)).toEqual(["user", "assistant"]);
  expect(messages[0].content[0].text).toMatch(/^Check the build\./);
});

test("a cron task survives a restart, runs in a new session each time, and can be cancelled", async () => {
  const start = project();
  const options = { min_interval_ms: 0 };
  const first = start({ options, run_jobs: false });
  const { id } = await first.call("schedule", { prompt: "Tick.", cron: "* * * * * *" });
  await first.agent.dispose();

  const host = start({ options, replies: () => "Tock." });
  await expect
    .poll(async () => (await host.statuses(id)).filter((s) => s === "done").length, patiently)
    .toBeGreaterThan(1);
  await host.call("cancel", { id });
  const { runs, ...rest } = await host.find(id);
  expect(rest).toEqual({ id, prompt: "Tick.", cron: "* * * * * *", status: "cancelled" });
  expect(new Set(runs.map((run) => run.session_id)).size).toBe(runs.length);
});

test("a time is read in its zone", async () => {
  const { next_at } = await open().call("schedule", {
    prompt: "x",
    at: "2099-01-31T09:00",
    time_zone: "Asia/Shanghai",
  });
  expect(next_at).toBe("2099-01-31T01:00:00.000Z");
});

test.each([
  [{}, "exactly one"],
  [{ in_minutes: 1, cron: "0 9 * * *" }, "exactly one"],
  [{ at: "2020-01-01T09:00" }, "has passed: it is now"],
  [{ at: "2020-01-01" }, "has passed: it is now"],
  [{ at: "2020-01-01 09:00+08:00" }, "has passed: it is now"],
  [{ at: "tomorrow" }, "Give a time like"],
  [{ at: "2099-02-30T09:00" }, "cannot be scheduled"],
  [{ cron: "often" }, "cannot be scheduled"],
  [{ cron: "0,1 0 9 * * *" }, "more often than"],
  [{ cron: "0 9 * * *", time_zone: "Mars/Olympus" }, "Mars/Olympus"],
])("%j is refused, and leaves nothing behind", async (when, words) => {
  const host = open();
  const refusal = { code: "INVALID_SCHEDULE", message: expect.stringContaining(words) };
  await expect(host.call("schedule", { prompt: "x", ...when })).rejects.toMatchObject(refusal);
  expect((await host.call("list")).tasks).toEqual([]);
});

test("a misspelt time_zone is refused rather than dropped", async () => {
  const request = { prompt: "x", cron: "0 9 * * *", timezone: "Asia/Tokyo" };
  await expect(open().call("schedule", request)).rejects.toThrow('"timezone"');
});

test("max_tasks holds under concurrent calls, and old tasks are forgotten", async () => {
  const host = open({ options: { max_tasks: 2 } });
  const schedule = () => host.call("schedule", { prompt: "x", in_minutes: 60 });
  for (let round = 0; round < 3; round++) {
    const made = (await Promise.allSettled([1, 2, 3, 4].map(schedule))).filter(({ value }) => value);
    expect(made).toHaveLength(2);
    for (const { value } of made) await host.call("cancel", { id: value.id });
  }
  expect((await host.call("list")).tasks).toHaveLength(4);
  await expect(host.call("cancel", { id: "nope" })).rejects.toMatchObject({ code: "TASK_NOT_FOUND" });
});

test("a run can neither schedule nor run tasks, but can cancel its own", async () => {
  const calls = () => [
    { name: "task_schedule", input: { prompt: "Again.", in_minutes: 0 } },
    { name: "task_run", input: { id } },
    { name: "task_cancel", input: { id } },
  ];
  const host = open({ replies: [() => ({ calls: calls() }), "Finished."] });
  const { id } = await host.call("schedule", { prompt: "Multiply.", cron: "0 9 1 1 *" });
  const run = await host.call("run", { id });
  expect(run).toMatchObject({ status: "done", text: "Finished." });
  const results = (await (await host.session(run.session_id)).messages()).filter(({ role }) => role === "tool");
  expect(results.map(({ error }) => error)).toEqual(["TASK_LIMIT", "TASK_LIMIT", undefined]);
  expect((await host.call("list")).tasks).toMatchObject([{ id, status: "cancelled" }]);
});

test("a run that loops meets its limit, and one that fails says why", async () => {
  const looping = { calls: [{ name: "task_list" }] };
  const host = open({
    options: { limits: { steps: 2 } },
    replies: [looping, looping, { error: new Error("No credit.") }],
  });
  const { id } = await host.call("schedule", { prompt: "x", in_minutes: 60 });
  expect(await host.call("run", { id })).toMatchObject({ status: "limit" });
  expect(await host.call("run", { id })).toMatchObject({
    status: "error",
    error: expect.stringContaining("No credit."),
  });
});

test("a run that waits for approval shows it, holds back the next, and ends in the process that answers", async () => {
  const start = project();
  const execute = vi.fn(() => "shipped");
  const server = start({ tools: gated(execute), replies: [ship], options: { approval_wait_ms: 0 } });
  const { id } = await server.call("schedule", { prompt: "Ship.", in_minutes: 60 });
  const run = await server.call("run", { id });
  expect(run).toMatchObject({ status: "waiting", approvals: [{ name: "ship" }] });
  await expect(server.call("run", { id })).rejects.toMatchObject({ code: "TASK_BUSY" });

  const other = start({ tools: gated(execute), replies: ["Shipped."] });
  await (await other.session(run.session_id)).respond({ approval_id: run.approvals[0].approval_id, approved: true });
  await expect.poll(() => server.find(id), patiently).toMatchObject({ runs: [{ status: "done", text: "Shipped." }] });
  expect(execute).toHaveBeenCalledOnce();
});

test("a run that waits for an answer shows the question, and ends in the process that answers", async () => {
  const start = project();
  const execute = (_input, { ask }) => ask({ message: "Where to?" });
  const tools = { ship: { description: "Ships.", repeatable: true, execute } };
  const server = start({ tools, replies: [ship], options: { approval_wait_ms: 0 } });
  const { id } = await server.call("schedule", { prompt: "Ship.", in_minutes: 60 });
  const run = await server.call("run", { id });
  expect(run).toMatchObject({ status: "waiting", questions: [{ message: "Where to?" }] });

  const other = start({ tools, replies: ["Shipped."] });
  await (await other.session(run.session_id)).answer({ question_id: run.questions[0].question_id, value: "Oslo" });
  await expect.poll(() => server.find(id), patiently).toMatchObject({ runs: [{ status: "done", text: "Shipped." }] });
});

test("on_approval answers for a run", async () => {
  const host = open({ tools: gated(() => "shipped"), replies: [ship, "Shipped."], on_approval: () => true });
  const { id } = await host.call("schedule", { prompt: "Ship.", in_minutes: 60 });
  expect(await host.call("run", { id })).toMatchObject({ status: "done" });
});

test("dispose() leaves a waiting run waiting, and cancelling withdraws its question", async () => {
  const start = project();
  const first = start({ tools: gated(() => "shipped"), replies: [ship] });
  const { id } = await first.call("schedule", { prompt: "Ship.", in_minutes: 0 });
  await expect.poll(() => first.statuses(id), patiently).toEqual(["waiting"]);
  await first.agent.dispose();

  const second = start();
  expect(await second.statuses(id)).toEqual(["waiting"]);
  await second.call("cancel", { id });
  await expect.poll(() => second.statuses(id), patiently).toEqual(["stopped"]);
});

test("a run whose process was killed shows as interrupted, and holds back no later run", async () => {
  const [path, root] = [temp_folder(), temp_folder()];
  await once(spawn(process.execPath, [join(import.meta.dirname, "die-in-a-run.mjs"), path, root]), "exit");
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => void vi.useRealTimers());
  const host = project(path, root)({ replies: ["Done."] });
  const [{ id, runs }] = (await host.call("list")).tasks;
  expect(runs).toMatchObject([{ status: "interrupted" }]);
  expect(await host.call("run", { id })).toMatchObject({ status: "done" });
});

test.each(["cancel", "dispose"])("%s stops a run under way", async (how) => {
  const start = project();
  const host = start({ replies: hang });
  const { id } = await host.call("schedule", { prompt: "Think.", in_minutes: 0 });
  await expect.poll(() => host.model.requests, patiently).toHaveLength(1);
  expect(await host.statuses(id)).toEqual(["running"]);
  await (how === "cancel" ? host.call("cancel", { id }) : host.agent.dispose());
  const other = start();
  await expect.poll(() => other.statuses(id), patiently).toEqual(["stopped"]);
});
