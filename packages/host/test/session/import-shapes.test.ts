import { readFileSync } from "node:fs";
import { Agent, Group } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { MemoryStorage, Workspace } from "@downcity/workspace";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";

const place = { path: "/elsewhere" };
const usage = Object.fromEntries(
  ["input", "output", "total", "cache_read", "cache_write", "reasoning"].map((name) => [`${name}_tokens`, 1]),
);
const at = { id: "m", turn_id: "t", at: 1 };
const image = { type: "image", data: "AA==", media_type: "image/png" };
const user = { ...at, role: "user", content: [{ type: "text", text: "Hi" }, image, { ...image, type: "file" }] };
const call = { call_id: "c", name: "ship" };
const parts = [
  { type: "text", text: "a" },
  { type: "reasoning", text: "b" },
  { type: "tool_call", ...call, input: {} },
  { type: "tool_result", ...call, output: null },
  { ...image, type: "file" },
  { type: "custom", kind: "acme.note" },
];
const said = { id: "m", sender_type: "user", sender_id: "user", text: "Hi", at: 1 };
const dispatch = {
  ...{ id: "d", status: "completed", trigger: "user", at: 1 },
  ...{ member_ids: ["a"], pending_message_ids: ["m"], after_message_id: "m" },
};

// These hold only the fields that a record must have.
const SESSION = [
  { type: "session", format: 1, id: "s", created_at: 1, place },
  { type: "moved", place },
  { type: "input", message: user },
  { type: "turn_start", turn_id: "t" },
  { type: "deliver", id: "m" },
  { type: "format", format: 2 },
  { type: "handover" },
  { type: "takeover" },
  {
    type: "reply",
    message: { ...at, role: "assistant", content: parts, model: { provider: "p", id: "i" }, usage },
    finish_reason: "stop",
    model_ms: 1,
  },
  { type: "approval", approval: { approval_id: "a", ...call, input: {} }, asked_by: "c" },
  { type: "decision", approval_id: "a", approved: true },
  { type: "call_start", call_id: "c" },
  { type: "result", message: { ...at, role: "tool", ...call, output: "done" } },
  { type: "correction", message: user },
  { type: "compaction", summary: "So far.", before: 1, usage },
  { type: "plain", model: "p/i", before: 1, withheld: ["m"] },
  { type: "turn_finish", result: { turn_id: "t", success: true, stop_reason: "done", usage } },
  { type: "handled", command_id: "x" },
];
const CHAT = [
  { type: "group_session", format: 1, id: "s", created_at: 1, workspace_id: "w", place },
  { type: "moved", place },
  { type: "input", message: said },
  { type: "dispatch", dispatch, messages: [{ ...said, id: "n" }] },
  { type: "round", messages: [{ ...said, id: "o" }] },
  { type: "stop", messages: [{ ...said, id: "p" }] },
  { type: "handled", command_id: "x" },
];
const lines_of = (records) => records.map((record) => JSON.stringify(record));
const member = (records) => ({ type: "member", agent_id: "a", records: lines_of(records) });

function open() {
  const storage = new MemoryStorage();
  const workspace = new Workspace({ id: "w", path: temp_folder(), storage });
  const agent = new Agent({ id: "a", model: scripted_model(() => "Hello.") });
  const group = new Group({ id: "g", members: [agent], storage });
  onTestFinished(() => group.dispose().then(() => agent.dispose()));
  return { agent, group, here: { workspace } };
}

/** Each way to leave out one field at any depth, or to give it a value of another type, as [path, copy]. */
function* damaged(value, path = "") {
  for (const [key, inner] of Object.entries(value)) {
    const is_list = Array.isArray(value);
    const here = is_list ? `${path}[${key}]` : `${path}${path && "."}${key}`;
    const put = (other) => (is_list ? value.with(key, other) : { ...value, [key]: other });
    if (!is_list) yield [here, put(undefined)];
    if (["input", "output"].includes(key)) continue;
    if (here !== "type") yield [here, put(typeof inner === "number" ? "1" : 1)];
    if (typeof inner === "object") for (const [deeper, copy] of damaged(inner, here)) yield [deeper, put(copy)];
  }
}

test.each([
  ["a session", "agent", SESSION, (records) => records, "the import"],
  ["a group chat", "group", [...CHAT, member(SESSION)], (records) => records, "the import"],
  ["a member's session", "group", SESSION, (records) => [...CHAT, member(records)], 'the session of member "a"'],
])("an import of %s names any faulty field and its record, and stores nothing", async (_, owner, whole, wrap, what) => {
  const {
    here,
    [owner]: { sessions },
  } = open();
  let tried = 0;
  for (const [index, record] of whole.entries()) {
    for (const [path, copy] of damaged(record)) {
      const error = await sessions.import(lines_of(wrap(whole.with(index, copy))), here).catch((error) => error);
      expect(error.code, path).toBe("STORAGE_CORRUPT");
      expect(error.message).toContain(`Record ${index + 1} of ${what}`);
      expect(error.message).toContain(`\`${path}\``);
      tried++;
    }
  }
  expect(tried).toBeGreaterThan(100);
  expect((await sessions.list(here)).items).toEqual([]);
  expect((await sessions.import(lines_of(wrap(whole)), here)).id).toBe("s");
});

test.each(
  [
    ["a second header", JSON.stringify(SESSION[0]), "begins a second session"],
    ["an unknown type", JSON.stringify({ type: "x".repeat(1e6) }), "`type` must be one of"],
    ["a wrong optional field", JSON.stringify({ ...SESSION[2], limits: { steps: "2" } }), "`limits.steps` must be"],
    [
      "many faults",
      JSON.stringify({ ...SESSION[2], message: { ...user, content: Array(1e5).fill({}) } }),
      "content[0]",
    ],
    ["too many values", `{"type":"input","message":[${"{},".repeat(4e6)}{}]}`, "has over 2000000 values"],
    ["too much depth", `{"type":"input","message":${"[".repeat(15e6)}${"]".repeat(15e6)}}`, "nested over 1000 deep"],
  ].map(([name, line, fault]) => ({ name, line: () => line, fault })),
)("an import with $name is refused in a few words", async ({ line, fault }) => {
  const { agent, here } = open();
  const error = await agent.sessions.import([JSON.stringify(SESSION[0]), line()], here).catch((error) => error);
  expect(error.message).toContain(fault);
  expect(error.message.length).toBeLessThan(400);
  expect((await agent.sessions.list(here)).items).toEqual([]);
});

test("a turn with no limit on its steps is exported and imported", async () => {
  const [from, to] = [open(), open()];
  const session = await from.agent.sessions.create(from.here);
  await (await session.prompt({ query: "Hi", limits: { steps: Infinity } })).finished;
  const copy = await to.agent.sessions.import(await from.agent.sessions.export(session.id, from.here), to.here);
  expect(await copy.messages()).toEqual(await session.messages());
});

test("every session and chat that format 1 stored can be imported", async () => {
  const stored = readFileSync(`${import.meta.dirname}/../../../../test/stored/format-1/files-home.txt`, "utf8");
  const logs = [...stored.matchAll(/^==> .*sessions\/.*\n([\s\S]*?)\n\n/gm)].map(([, text]) => text.split("\n"));
  expect(logs).toHaveLength(24);
  for (const lines of logs) {
    const { agent, group, here } = open();
    const session = await (lines[0].includes("group_session") ? group : agent).sessions.import(lines, here);
    expect((await session.messages()).length).toBeGreaterThan(1);
  }
});
