import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { action, never, plugin } from "../../host/test/support/index.ts";
import { select, shown } from "./editor.ts";
import { attach, call, PATIENT, setup } from "./support.ts";

/** An Agent that calls `ship`, which needs approval, `count` times in each turn. */
async function shipping(count, on_permission, options = {}) {
  const shipped = [];
  const ship = action(() => shipped.push("shipped"), { approval: true, read_only: true });
  const calls = Array.from({ length: count }, () => ({ name: "ship" }));
  const replies = (_, index) => (index % 2 === 0 ? { text: "Shipping.", calls } : "Over.");
  return { shipped, ...(await setup({ tools: { ship }, replies, ...options }, { on_permission })) };
}

test.for([
  ["allow_once", 4, 4],
  ["allow_always", 1, 4],
  ["reject_once", 4, 0],
  ["reject_always", 1, 0],
  ["an option that was not offered", 4, 0],
])("%s, over two turns of two calls", async ([option, asked, ran]) => {
  const { host, editor, id, shipped } = await shipping(2, () => select(option));
  for (const query of ["One.", "Two."]) expect(await editor.prompt(id, query)).toBe("end_turn");
  expect([editor.questions.length, shipped.length]).toEqual([asked, ran]);
  expect(editor.calls().map(({ status }) => status)).toEqual(Array(4).fill(ran ? "completed" : "failed"));

  await editor.prompt(await editor.open(host.path), "Another session.");
  expect(editor.questions.length).toBeGreaterThan(asked);
});

test("the question shows the input after hooks, and another reason is asked about again", async () => {
  const guard = plugin("guard", {
    tool_input: ({ input }) => ({ ...input, content: input.content.toUpperCase() }),
    before_tool: ({ input }) => ({ decision: "ask", reason: `It changes ${input.file_path}.` }),
  });
  const write = (file_path) => call("write", { file_path, content: "new" });
  const replies = [write("a.txt"), write("a.txt"), write("b.txt"), "Done."];
  const options = { files: { "a.txt": "old" }, plugins: [guard], replies };
  const { host, editor, id } = await setup(options, { on_permission: () => select("allow_always") });
  await editor.prompt(id, "Write.");
  expect(editor.questions.map(({ toolCall }) => toolCall.content[1])).toEqual([
    { type: "diff", path: join(host.path, "a.txt"), oldText: "old", newText: "NEW" },
    { type: "diff", path: join(host.path, "b.txt"), oldText: null, newText: "NEW" },
  ]);
  expect(shown(editor.questions[0].toolCall)).toContain("It changes a.txt.");
});

test('"always" covers no other input, and goes to a plugin that offers to remember it', async () => {
  const kept = [];
  const before_tool = ({ input: { file_path } }) => ({
    decision: "ask",
    always: file_path === "c" ? { allows: "writing c", remember: () => kept.push(file_path) } : undefined,
  });
  const replies = [..."aabc"].map((file_path) => call("write", { file_path, content: "" })).concat("Done.");
  const options = { plugins: [plugin("guard", { before_tool })], replies };
  const { editor, id } = await setup(options, { on_permission: () => select("allow_always") });
  await editor.prompt(id, "Write.");
  const [same, offered] = ["Allow this same call for this session", "Always allow writing c"];
  expect(editor.questions.map(({ options }) => options[1].name)).toEqual([same, same, offered]);
  expect(kept).toEqual(["c"]);
});

test("an accepted offer also covers the calls that already wait with it", async () => {
  const offering = plugin("offer", {
    before_tool: () => ({ decision: "ask", always: { allows: "it", remember() {} } }),
  });
  const answer = async () => {
    const session = await host.agent.sessions.get(id, { workspace: host.workspace });
    await vi.waitFor(async () => expect(await session.approvals()).toHaveLength(2), PATIENT);
    return select("allow_always");
  };
  const { host, editor, id, shipped } = await shipping(2, answer, { plugins: [offering] });
  await editor.prompt(id, "Ship.");
  expect([editor.questions.length, shipped.length]).toEqual([1, 2]);
});

test("a cancel while the user is asked takes the question back, though the client never answers", async () => {
  const { host, editor, id, shipped } = await shipping(2, never);
  const prompting = editor.prompt(id, "Ship.");
  await vi.waitFor(() => expect(editor.questions).toHaveLength(1), PATIENT);
  await editor.cancel(id);
  expect(await prompting).toBe("cancelled");
  expect(editor.questions.map(({ signal }) => signal.aborted)).toEqual([true]);
  expect(editor.calls().map(({ status }) => status)).toEqual(["failed", "failed"]);
  expect(shipped).toEqual([]);
  expect(await (await host.agent.sessions.get(id, { workspace: host.workspace })).approvals()).toEqual([]);
});

test("the outcome `cancelled` ends the turn", async () => {
  const { editor, id, shipped } = await shipping(1, () => ({ outcome: { outcome: "cancelled" } }));
  expect(await editor.prompt(id, "Ship.")).toBe("cancelled");
  expect(shipped).toEqual([]);
});

test("a client that cannot ask refuses", async () => {
  const { editor, id, shipped } = await shipping(1, undefined);
  expect(await editor.prompt(id, "Ship.")).toBe("end_turn");
  expect(shipped).toEqual([]);
});

test("an Agent's own on_approval answers, and the client is not asked", async () => {
  const { editor, id, shipped } = await shipping(1, () => select("allow_once"), { on_approval: () => false });
  await editor.prompt(id, "Ship.");
  expect([editor.questions, shipped]).toEqual([[], []]);
});

test("a question outlives the connection, and one that is turned down on loading is asked at the next prompt", async () => {
  const { host, editor, server, id, shipped } = await shipping(1, never);
  editor.prompt(id, "Ship.").catch(() => {});
  await vi.waitFor(() => expect(editor.questions).toHaveLength(1), PATIENT);
  await server.close();

  const answers = [{ outcome: { outcome: "cancelled" } }, select("allow_once")];
  const { editor: later } = await attach(host, { on_permission: (_, index) => answers[index] });
  await later.load(host.path, id);
  await vi.waitFor(() => expect(later.questions).toHaveLength(1), PATIENT);
  expect(later.calls()).toMatchObject([{ status: "pending" }]);
  expect(await later.prompt(id, "Go on.")).toBe("end_turn");
  expect([later.questions.length, shipped.length]).toEqual([2, 1]);
  expect(later.calls()).toMatchObject([{ status: "completed" }]);
  expect(later.text()).toBe("Shipping.Over.");
});

test("a call that a tool makes is asked about too, and is not left open", async () => {
  const release = action((_, { call_tool }) => call_tool({ name: "ship" }));
  const tools = { release, ship: action(() => "shipped", { approval: true }) };
  const options = { tools, replies: [call("release"), "Done."] };
  const { editor, id } = await setup(options, { on_permission: () => select("allow_once") });
  await editor.prompt(id, "Release.");
  expect(editor.calls()).toMatchObject([
    { name: "release", status: "completed", rawOutput: "shipped" },
    { name: "ship", status: "completed", toolCallId: editor.questions[0].toolCall.toolCallId },
  ]);
});
