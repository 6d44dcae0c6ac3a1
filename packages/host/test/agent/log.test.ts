import { Group } from "@downcity/agent";
import { MemoryStorage } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { project, run } from "../support/index.ts";

const DAY_MS = 86_400_000;
const NOW = Date.parse("2030-03-31T12:00Z");
const names_in = async (scope, folder) => (await scope.list([folder])).map(({ name }) => name).sort();

function set_clock(now) {
  vi.setSystemTime(now);
  onTestFinished(() => void vi.useRealTimers());
}

test.each([
  [undefined, ["2030-03-01", "2030-03-30", "2030-03-31"]],
  [1, ["2030-03-30", "2030-03-31"]],
  [Infinity, ["2020-01-01", "2030-02-28", "2030-03-01", "2030-03-30", "2030-03-31"]],
])("with max_log_days %s, older diagnostics are removed, and nothing else is", async (max_log_days, kept) => {
  const { open } = project();
  set_clock(Date.parse("2020-01-01"));
  const old = open({ replies: ["Old."] });
  await run(await old.create("2020-01-01"), "Go");
  await old.agent.dispose();
  const scope = old.workspace.storage.scope(["agents", "a", "workspaces", "w"]);
  for (const name of ["2030-02-28", "2030-03-01", "2030-03-30", "saved-2020-01-01"])
    await scope.append(["logs", `${name}.jsonl`], ["{}"]);

  set_clock(NOW);
  const { agent, get } = open({ replies: ["New."], max_log_days });
  const session = await get("2020-01-01");
  await run(session, "Again");
  expect(await session.messages()).toHaveLength(4);
  await agent.dispose();
  expect(await names_in(scope, "logs")).toEqual([...kept, "saved-2020-01-01"].map((name) => `${name}.jsonl`));
});

test("a process that runs for days goes on pruning", async () => {
  set_clock(NOW);
  const { create, workspace } = project().open({ replies: () => "Ok.", max_log_days: 1 });
  const scope = workspace.storage.scope(["agents", "a", "workspaces", "w"]);
  const session = await create();
  for (const [days, name] of [
    [0, "2030-03-31.jsonl"],
    [2, "2030-04-02.jsonl"],
  ]) {
    set_clock(NOW + days * DAY_MS);
    await run(session, "Go");
    await vi.waitFor(async () => expect(await names_in(scope, "logs")).toEqual([name]), { timeout: 20_000 });
  }
});

test("a Group prunes its own diagnostics", async () => {
  set_clock(NOW);
  const storage = new MemoryStorage();
  const { agent, workspace } = project().open({ replies: () => "Ok." });
  const dispatch_strategy = { decide_dispatch: () => ({ member_ids: [] }) };
  const group = new Group({ id: "g", members: [agent], storage, dispatch_strategy, max_log_days: 2 });
  const chat = await group.sessions.create({ workspace });
  const scope = storage.scope(["groups", "g"]);
  await scope.append(["logs", "2030-03-20.jsonl"], ["{}"]);
  chat.subscribe(() => Promise.reject(new Error("This is logged.")));
  await chat.prompt({ query: "Go" });
  await chat.idle();
  await group.dispose();
  expect(await names_in(scope, "logs")).toEqual(["2030-03-31.jsonl"]);
});
