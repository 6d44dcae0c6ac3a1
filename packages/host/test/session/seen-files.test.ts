import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { action, calls, event_of, outcomes, plugin, project, run } from "../support/index.ts";

const read = { name: "read", input: { file_path: "f" } };
const write = (content, file_path = "f") => ({ name: "write", input: { file_path, content } });
const edit = (old_text, new_text) => ({ name: "edit", input: { file_path: "./f", edits: [{ old_text, new_text }] } });

test.each([
  ["small", "old"],
  ["large", `old${"\n".repeat(2_000_000)}`],
])("a %s file that changed since it was read is not overwritten until it is read again", async (_, old) => {
  const { open, path } = project({ f: old });
  const change = () => {
    writeFileSync(`${path}/f`, `${old} and the user's`);
    return calls(write("mine"));
  };
  const check = () => {
    expect(readFileSync(`${path}/f`, "utf8")).toContain("the user's");
    return calls(read);
  };
  const replies = [calls(read), change, check, calls(write("both"), write("again")), "Done."];
  expect(outcomes(await run(await open({ replies }).create(), "Go"))).toEqual([
    "ok",
    "FILE_NOT_READ",
    "ok",
    "ok",
    "ok",
  ]);
  expect(readFileSync(`${path}/f`, "utf8")).toBe("again");
});

test("a file is seen by reading it in an earlier step, or by writing it, and not by an edit or another session", async () => {
  const { open, path } = project({ f: "one two", empty: "" });
  const replies = [
    calls(write("x"), edit("one", "1"), write("x"), read, write("x"), write("x", "empty"), write("x", "new")),
    calls(edit("two", "2"), write("mine"), write("y", "new")),
    "Done.",
    calls(write("theirs")),
    "Done.",
  ];
  const { create } = open({ replies });
  const no = "FILE_NOT_READ";
  expect(outcomes(await run(await create(), "Go"))).toEqual([no, "ok", no, "ok", no, "ok", "ok", "ok", "ok", "ok"]);
  expect(outcomes(await run(await create(), "Go"))).toEqual([no]);
  expect(readFileSync(`${path}/f`, "utf8")).toBe("mine");
});

test.each([
  [false, "ok", "new"],
  [true, "FILE_NOT_READ", "the user's"],
])("what was seen outlives a restart (changed while the approval waited: %s)", async (changed, outcome, content) => {
  const { open, path } = project({ f: "old" });
  const plugins = [plugin("gate", { before_tool: ({ name }) => (name === "write" ? "ask" : "allow") })];
  const first = open({ plugins, replies: [calls(read), calls(write("new"))] });
  const { approval_id } = await event_of(await (await first.create("s")).prompt({ query: "Go" }), "approval_request");
  await first.agent.dispose();
  if (changed) writeFileSync(`${path}/f`, "the user's");
  const turn = await (await open({ plugins, replies: ["Done."] }).get("s")).respond({ approval_id, approved: true });
  expect(outcomes({ events: await Array.fromAsync(turn) })).toEqual(["ok", outcome]);
  expect(readFileSync(`${path}/f`, "utf8")).toBe(content);
});

test("a program or a plugin writes without reading, and a plugin's read is not the model's", async () => {
  const { open, path } = project({ f: "old" });
  const tools = { save: action((_, { call_tool }) => call_tool(write("saved")).then(() => call_tool(read))) };
  const { create, call } = open({ tools, replies: [calls("save"), calls(write("x")), "Done."] });
  await call("write", write("direct").input);
  expect(outcomes(await run(await create(), "Go"))).toEqual(["ok", "FILE_NOT_READ"]);
  expect(readFileSync(`${path}/f`, "utf8")).toBe("saved");
});
