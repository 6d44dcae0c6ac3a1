import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { action, expect_valid, host, results_in, user_texts } from "../support/index.ts";

// What a released version stored has to open in every later one. Never edit this log: add a new format beside it.
test("a session stored in format 1 opens whole, and its waiting call runs", async () => {
  const lines = readFileSync(`${import.meta.dirname}/format-1/session.jsonl`, "utf8").split("\n");
  const { agent, workspace, model } = host({
    tools: { pay: action(() => "again", { approval: true }) },
    replies: ["Done."],
  });
  const session = await agent.sessions.import(lines, { workspace });

  const messages = await session.messages();
  expect(messages.map(({ role }) => role[0]).join("")).toBe("uattauuauaua");
  expect(messages[0].content).toEqual([{ type: "text", text: "Pay the 账单." }]);
  expect(messages.slice(2, 4).map(({ output }) => output)).toEqual(["long ".repeat(120), { paid: true }]);

  const [{ approval_id }] = await session.approvals();
  expect((await (await session.respond({ approval_id, approved: true })).finished).text).toBe("Done.");
  const [request] = model.requests;
  expect_valid(request);
  expect(user_texts(request).slice(0, 2)).toEqual([
    expect.stringContaining("Summary."),
    expect.stringContaining("left out"),
  ]);
  expect(results_in(request)).toMatchObject([{ toolCallId: "c3", output: { value: "again" } }]);
});
