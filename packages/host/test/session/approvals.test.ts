import { expect, test, vi } from "vitest";
import { z } from "zod";
import {
  action,
  calls,
  event_of,
  expect_valid,
  host,
  plugin,
  project,
  results_in,
  run,
  user_texts,
} from "../support/index.ts";

const pay = (n) => ({ name: "pay", input: { n } });
function gated() {
  const paid = [];
  return {
    paid,
    tools: { pay: action(({ n }) => paid.push(n), { approval: true, input: z.object({ n: z.number() }) }) },
  };
}

test("on_approval answers, and a refusal or a throw goes back to the model", async () => {
  const { paid, tools } = gated();
  const on_approval = ({ input }) => (input.n === 3 ? Promise.reject(new Error("no line")) : input.n === 1);
  const { create, model } = host({ tools, on_approval, replies: [calls(pay(1), pay(2), pay(3)), "Done."] });
  const session = await create();
  await run(session, "Go");
  expect(paid).toEqual([1]);
  expect(results_in(model.requests[1]).map((part) => part.output.type)).toEqual(["json", "error-text", "error-text"]);
  expect(await session.approvals()).toEqual([]);
});

test("two gated calls, a restart between them and one answer sent twice: each is stored, run and answered once", async () => {
  const { paid, tools } = gated();
  const { open } = project();
  const first = open({ tools, replies: [calls(pay(1), pay(2))] });
  let session = await first.create("s");
  const turn = await session.prompt({ query: "Go" });
  const one = { approval_id: (await event_of(turn, "approval_request")).approval_id, approved: true };
  await Promise.all([session.respond(one), session.respond(one)]);
  await vi.waitFor(async () => expect(await session.approvals()).toMatchObject([{ input: { n: 2 } }]));
  await first.agent.dispose();
  expect(await turn.finished).toMatchObject({ stop_reason: "stopped", error: { code: "APPROVAL_PENDING" } });

  const second = open({ tools, replies: ["Paid."] });
  session = await second.get("s");
  expect(await session.active_turn()).toBeUndefined();
  const [{ approval_id }] = await session.approvals();
  await session.respond(one);
  await expect(session.respond({ ...one, approved: false })).rejects.toMatchObject({ code: "APPROVAL_ANSWERED" });
  const resumed = await session.respond({ approval_id, approved: true });
  expect(await resumed.finished).toMatchObject({ turn_id: turn.id, success: true, text: "Paid." });
  expect((await (await session.respond({ approval_id, approved: true })).finished).text).toBe("Paid.");
  expect(paid).toEqual([1, 2]);
  expect_valid(second.model.requests[0]);
});

test("after a restart the input that was approved is the one that runs, and a new prompt joins the turn", async () => {
  const { paid, tools } = gated();
  let factor = 10;
  const plugins = [plugin("scale", { tool_input: ({ input }) => ({ n: input.n * factor++ }) })];
  const { open } = project();
  const first = open({ tools, plugins, replies: [calls(pay(1))] });
  const request = await event_of(await (await first.create("s")).prompt({ query: "Go" }), "approval_request");
  expect(request.input).toEqual({ n: 10 });
  await first.agent.dispose();

  const second = open({ tools, plugins, on_approval: () => true, replies: ["Done."] });
  expect((await run(await second.get("s"), "Well?")).turn_id).toBe(request.turn_id);
  expect(paid).toEqual([10]);
  expect(user_texts(second.model.requests[0])).toEqual(["Go", "Well?"]);
});

test("a stop withdraws the approval, after a restart too", async () => {
  const { paid, tools } = gated();
  const { open } = project();
  const first = open({ tools, replies: [calls(pay(1))] });
  const { approval_id } = await event_of(await (await first.create("s")).prompt({ query: "Go" }), "approval_request");
  await first.agent.dispose();
  const second = open({ tools, replies: ["Ok."] });
  const session = await second.get("s");
  await session.stop();
  expect(await session.approvals()).toEqual([]);
  await expect(session.respond({ approval_id, approved: true })).rejects.toMatchObject({ code: "APPROVAL_NOT_FOUND" });
  await run(session, "Next");
  expect(paid).toEqual([]);
  expect_valid(second.model.requests[0]);
});

test("a nested call waits for approval in the session", async () => {
  const { paid, tools } = gated();
  const plugins = [plugin("shop", { actions: { buy: action((_input, { call_tool }) => call_tool(pay(7))) } })];
  const session = await host({ tools, plugins, replies: [calls("shop_buy"), "Done."] }).create();
  const turn = await session.prompt({ query: "Go" });
  const { approval_id, name } = await event_of(turn, "approval_request");
  expect([name, paid]).toEqual(["pay", []]);
  await session.respond({ approval_id, approved: true });
  await turn.finished;
  expect(paid).toEqual([7]);
});
