import { MemoryStorage } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { action, calls, event_of, expect_valid, gate, never, project, run, user_texts } from "../support/index.ts";

// Two Agents on one storage that says it is shared. packages/cli tests the same with processes and PostgreSQL.
function hosts(options) {
  const { open } = project({}, { storage: Object.assign(new MemoryStorage(), { shared: true }) });
  return options.map((one) => open(one));
}

test("a prompt to another host joins the running turn, and its events are seen there", async () => {
  const held = gate();
  const [a, b] = hosts([{ replies: [() => held.pass("First."), "Second."] }, { replies: ["Third."] }]);
  const turn = await (await a.create("s")).prompt({ query: "One" });
  await held.reached;
  const there = await b.get("s");
  const heard = [];
  there.subscribe((event) => event.type === "text_delta" && heard.push(event.text));
  const joined = await there.prompt({ query: "Two" });
  held.open();
  expect(await joined.finished).toMatchObject({ turn_id: turn.id, text: "Second." });
  expect((await Array.fromAsync(joined)).map((event) => event.type)).toEqual(
    (await Array.fromAsync(turn)).map((event) => event.type),
  );

  expect((await run(there, "Three")).text).toBe("Third.");
  expect(heard).toEqual(["First.", "Second.", "Third."]);
  expect(user_texts(b.model.requests[0])).toEqual(["One", "Two", "Three"]);
});

test("another host answers an approval, is told of a wrong one, compacts and stops", async () => {
  const pay = vi.fn();
  const held = gate();
  const tools = { pay: action(pay, { approval: true }) };
  const [a, b] = hosts([{ tools, replies: [calls("pay"), "Summary.", () => held.pass().then(never)] }, { tools }]);
  const turn = await (await a.create("s")).prompt({ query: "Go" });
  const { approval_id } = await event_of(turn, "approval_request");
  const there = await b.get("s");
  await expect(there.respond({ approval_id: "?", approved: true })).rejects.toMatchObject({
    code: "APPROVAL_NOT_FOUND",
  });
  const compacted = there.compact();
  await there.messages();
  const followed = await there.respond({ approval_id, approved: true });
  await Promise.all([compacted, held.reached]);
  await there.stop();
  expect([(await turn.finished).stop_reason, (await followed.finished).stop_reason]).toEqual(["stopped", "stopped"]);
  expect(pay).toHaveBeenCalledTimes(1);
});

test("a turn that its host left is carried on by another, with nobody asking", async () => {
  const tools = { pay: action(() => "paid", { approval: true }) };
  const [a, b] = hosts([
    { tools, replies: [calls("pay")] },
    { tools, on_approval: () => true, replies: ["Done."] },
  ]);
  await event_of(await (await a.create("s")).prompt({ query: "Go" }), "approval_request");
  await b.agent.enter(b.workspace);
  await a.agent.dispose();
  await vi.waitUntil(() => b.model.requests[0], { timeout: 20_000 });
  expect_valid(b.model.requests[0]);
});
