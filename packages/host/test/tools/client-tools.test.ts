import { tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { calls, event_of, host, outcomes, plugin, project, results_in, run } from "../support/index.ts";

const locate = tool({ inputSchema: z.object({ exact: z.boolean() }), outputSchema: z.object({ city: z.string() }) });
const LOCATE = { name: "locate", input: { exact: true } };

test("a tool with no execute waits for its result across a restart, and the result must fit", async () => {
  const { open } = project();
  const first = open({ tools: { locate }, replies: [calls(LOCATE)] });
  const event = await event_of(await (await first.create("s")).prompt({ query: "Go" }), "question");
  expect(event).toMatchObject({ tool: LOCATE, message: 'What is the result of locate for {"exact":true}?' });
  await first.agent.dispose();

  const { get, model } = open({ tools: { locate }, replies: ["Done."] });
  const session = await get("s");
  await expect(session.answer({ ...event, value: 1 })).rejects.toMatchObject({ code: "INVALID_ANSWER" });
  expect((await (await session.answer({ ...event, value: { city: "Oslo" } })).finished).text).toBe("Done.");
  expect(results_in(model.requests[0])[0].output.value).toEqual({ city: "Oslo" });
});

test("declining fails the call with the reason", async () => {
  const { create, model } = host({ tools: { copy: { description: "Copies." } }, replies: [calls("copy"), "Done."] });
  const session = await create();
  const turn = await session.prompt({ query: "Go" });
  await session.answer({ ...(await event_of(turn, "question")), declined: true, reason: "No clipboard." });
  await turn.finished;
  expect(results_in(model.requests[1])[0].output).toEqual({ type: "error-text", value: "copy failed: No clipboard." });
});

test("hooks and validation come first, on_question answers, and with nobody to ask the call fails", async () => {
  const plugins = [plugin("p", { before_tool: ({ input }) => (input.exact ? "deny" : "allow") })];
  const replies = [calls(LOCATE, "locate", { name: "locate", input: { exact: false } }), "Done."];
  const { create } = host({ tools: { locate }, plugins, replies, on_question: () => ({ city: "Oslo" }) });
  expect(outcomes(await run(await create(), "Go"))).toEqual(["TOOL_DENIED", "INVALID_TOOL_INPUT", "ok"]);
  const alone = host({ tools: { locate } });
  await expect(alone.call("locate", LOCATE.input)).rejects.toMatchObject({ code: "ANSWER_REQUIRED" });
});
