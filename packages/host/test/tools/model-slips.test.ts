import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { action, calls, host, outcomes, project, results_in, run } from "../support/index.ts";

test("`edits` as JSON text and `path: null` are understood, and events show what was meant", async () => {
  const edits = [{ old_text: "one", new_text: "two" }];
  const slips = calls(
    { name: "grep", input: { query: "one", path: null } },
    { name: "edit", input: { file_path: "a.txt", edits: JSON.stringify(edits) } },
    { name: "read", input: { file_path: null } },
  );
  const { open, path } = project({ "a.txt": "one" });
  const result = await run(await open({ replies: [slips, "Done."] }).create(), "Go.");
  expect(outcomes(result)).toEqual(["ok", "ok", "INVALID_TOOL_INPUT"]);
  expect(readFileSync(`${path}/a.txt`, "utf8")).toBe("two");
  expect(result.events.find(({ name }) => name === "edit").input.edits).toEqual(edits);
});

const tools = {
  fail: action(() => Promise.reject(new Error(`Request ${crypto.randomUUID()} was refused.`))),
  command: action(() => ({ exit_code: 127, stdout: "", stderr: "not found" })),
  look: action(() => "The same.", { read_only: true }),
  change: action(() => "Changed."),
};

test.each([
  ["an error", ["fail"], 5],
  ["a command's exit code", ["command"], 5],
  ["a tool that does not exist", ["none"], 5],
  ["with a look in between", ["fail", "look"], 9],
  ["two in turn", ["fail", "command"], 9],
])("a model that repeats a failing call is told so, and then stopped: %s", async (_, cycle, steps) => {
  const { create, model } = host({ tools, replies: (_, index) => calls(cycle[index % cycle.length]) });
  const session = await create();
  const result = await run(session, "Go.");
  expect(result).toMatchObject({ stop_reason: "limit", error: { message: expect.stringContaining(cycle[0]) } });
  expect(model.requests).toHaveLength(steps);
  const told = results_in(model.requests.at(-1)).map(({ output }) => /has now failed/.test(output.value));
  expect(told.indexOf(true)).toBe(2 * cycle.length);
  expect(JSON.stringify(result.events)).not.toContain("has now failed");

  await run(session, "Try again.");
  expect(model.requests.length).toBeGreaterThanOrEqual(steps + 5);
});

test.each([
  ["a change in between", (index) => calls(index % 2 ? "change" : "fail")],
  ["other input", (index) => calls({ name: "fail", input: { index } })],
  ["many in one reply", (index) => (index ? calls("look") : calls(...Array(6).fill("fail")))],
])("these are no repeats: %s", async (_, reply) => {
  const { create, model } = host({ tools, replies: (_, index) => (index < 12 ? reply(index) : "Done.") });
  expect((await run(await create(), "Go.")).text).toBe("Done.");
  expect(JSON.stringify(model.requests.at(-1).prompt)).not.toContain("has now failed");
});
