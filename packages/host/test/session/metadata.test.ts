import { readFileSync } from "node:fs";
import { tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { action, calls, event_of, gate, host, plugin, project, run } from "../support/index.ts";

test("every hook and tool of a turn sees its metadata, after a restart too, and the model never does", async () => {
  const seen = {};
  const note =
    (name) =>
    (...args) =>
      void Object.assign(seen, { [name]: args.at(-1).metadata });
  const hooks = [
    "before_prompt",
    "instruction",
    "before_step",
    "before_tool",
    "after_tool",
    "after_step",
    "after_turn",
  ];
  const spy = plugin("spy", {
    ...Object.fromEntries([...hooks, "on_event"].map((name) => [name, note(name)])),
    actions: { pay: action(note("action"), { approval: true }) },
  });
  const tools = { plain: tool({ inputSchema: z.object({}), execute: (_, { context }) => note("ai")(context) }) };
  const metadata = { user: "u-417", tenant: { name: "Łódź" } };
  const place = project();
  const first = place.open({ plugins: [spy], tools, replies: [calls("spy_pay")] });
  const turn = await (await first.create("s")).prompt({ query: "Pay.", metadata });
  const approval = await event_of(turn, "approval_request");
  await first.agent.dispose();

  const second = place.open({ plugins: [spy], tools, replies: [calls("plain"), "Paid.", "Again."] });
  const session = await second.get("s");
  await (await session.respond({ ...approval, approved: true })).finished;
  expect(seen).toEqual(Object.fromEntries([...hooks, "on_event", "action", "ai"].map((name) => [name, metadata])));
  expect(Object.isFrozen(seen.action.tenant)).toBe(true);
  await run(session, "And now?");
  expect(seen.before_step).toEqual({});
  expect(JSON.stringify([first.model.requests, second.model.requests, await session.messages()])).not.toContain(
    "u-417",
  );
});

test("a prompt joins the turn under way only with the same metadata", async () => {
  const slow = gate();
  const users = [];
  const desk = plugin("desk", {
    actions: { slow: action(() => slow.pass("")) },
    before_step: (_, { metadata }) => void users.push(metadata.user),
  });
  const session = await host({ plugins: [desk], replies: [calls("desk_slow"), "One.", "Two.", "Three."] }).create();
  const first = await session.prompt({ query: "Go.", metadata: { user: "ann", plan: "free" } });
  await slow.reached;
  const same = await session.prompt({ query: "More.", metadata: { plan: "free", user: "ann" } });
  const other = await session.prompt({ query: "Mine.", metadata: { user: "bob" } });
  const none = await session.prompt({ query: "Nobody's." });
  slow.open();
  await none.finished;
  expect(same.id).toBe(first.id);
  expect(new Set([first.id, other.id, none.id]).size).toBe(3);
  expect(users).toEqual(["ann", "ann", "bob", undefined]);
});

test("metadata that is no JSON object, or is too large, is refused", async () => {
  const session = await host().create();
  const circular = {};
  circular.self = circular;
  for (const metadata of ["ann", [1], null, circular, { user: 7 }, { text: "x".repeat(64_000) }, { ids: new Set([1]) }])
    await expect(session.prompt({ query: "Hi.", metadata })).rejects.toMatchObject({ code: "INVALID_OPTION" });
  expect(await session.messages()).toEqual([]);
});

test("an id that is used again with another query is refused, whether or not a hook rewrote the first", async () => {
  const scrub = plugin("scrub", {
    before_prompt: ({ query }) => (/\d/.test(query) ? { query: query.replace(/\d/g, "#") } : undefined),
  });
  const place = project();
  const first = place.open({ plugins: [scrub], replies: () => "Fine." });
  const created = await first.create("s");
  const turns = [await run(created, "Hello.", { id: "a" }), await run(created, "My PIN is 4821.", { id: "b" })];
  await first.agent.dispose();

  const session = await place.open({ plugins: [scrub] }).get("s");
  expect((await session.prompt({ query: "Hello.", id: "a" })).id).toBe(turns[0].turn_id);
  expect((await session.prompt({ query: "My PIN is 4821.", id: "b" })).id).toBe(turns[1].turn_id);
  for (const id of ["a", "b"])
    await expect(session.prompt({ query: "Goodbye.", id })).rejects.toMatchObject({ code: "PROMPT_CONFLICT" });
  expect(await session.messages()).toHaveLength(4);
  expect(readFileSync(`${place.scope}/sessions/s.jsonl`, "utf8")).toMatch(/is ####.*"checksum":"\w\w"/);
});
