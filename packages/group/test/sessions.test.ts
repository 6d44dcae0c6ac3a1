import { appendFileSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Group } from "@downcity/agent";
import { expect, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import {
  briefings,
  member,
  new_chat,
  new_group,
  new_storage,
  new_workspace,
  say,
  soon,
  story,
  texts,
  under,
} from "./support.ts";

const fails = (work, code) => expect(work).rejects.toMatchObject({ code });

test.each([
  [{ id: "" }, /`id`/],
  [{ members: [] }, /`members`/],
  [{ members: ["a"] }, /members\[0\]/],
  [{ model: "jev-latest" }, /`model`.*decision model/],
  [{ dispatch_strategy: () => [] }, /decide_dispatch/],
  [{ max_rounds: 0 }, /`max_rounds`/],
  [{ random: 0.5 }, /`random`/],
  [{ storage: "/data" }, /`storage`/],
  [{ max_round: 3 }, /no option `max_round`/],
])("the option %j is refused", (options, message) => {
  expect(() => new Group({ id: "g", members: [member("a")], ...options })).toThrow(message);
});

test("two members with one id are refused, and a missing model is an error when prompting", async () => {
  expect(() => new Group({ id: "g", members: [member("a"), member("a")] })).toThrow(/Two `members`/);
  await using group = new Group({ id: "g", members: [member("a")] });
  const chat = await group.sessions.create({ workspace: new_workspace() });
  await fails(chat.prompt({ query: "hi" }), "MODEL_MISSING");
  expect(await chat.messages()).toEqual([]);
});

test("the Group's own session is created at first, restored after, and refused with another Workspace", async () => {
  const storage = new_storage();
  const path = await storage.scope(["groups", "team"]).local_folder(["main"]);
  const workspace = new_workspace({ id: "main", path, storage });
  const write = { calls: [{ name: "write", input: { file_path: "plan.md", content: "x" } }] };
  const first = new_group({ members: [member("a", [write, "a 1"])], storage, name: "Team" }).group;
  const [own, same] = await Promise.all([first.sessions.self({ workspace }), first.sessions.self({ workspace })]);
  expect(same).toBe(own);
  expect(own).toMatchObject({ id: "team", title: "Team", kind: "self" });
  await say(own, "hello");
  expect(readdirSync(path)).toEqual(["plan.md"]);
  const others = [new_workspace({ id: "main" }), new_workspace({ id: "other", path })];
  for (const other of others) await fails(first.sessions.self({ workspace: other }), "WORKSPACE_MISMATCH");
  await first.dispose();

  const second = new_group({ members: [member("a")], storage, name: "Renamed" }).group;
  const [refused, restored] = [others[0], workspace].map((workspace) => second.sessions.self({ workspace }));
  await fails(refused, "WORKSPACE_MISMATCH");
  expect((await restored).title).toBe("Renamed");
  expect(await story(await restored)).toEqual(["hello", "a 1"]);
});

test("get and list know project chats from the Group's own, and one Workspace's from another's", async () => {
  const { group, chat, workspace } = await new_chat({ name: "Team" });
  const main = new_workspace({ id: "main" });
  await say(chat, "Fix  the\ncart");
  await group.sessions.create({ workspace, id: "第二" });
  await group.sessions.self({ workspace: main });
  expect(chat).toMatchObject({ kind: "project", title: "Fix the cart" });
  expect(await group.sessions.get(chat.id, { workspace })).toBe(chat);

  const ids = async (options) => (await group.sessions.list(options)).items.map(({ id }) => id);
  expect((await group.sessions.list()).items).toMatchObject([
    { id: "team", kind: "self", title: "Team", workspace_id: "main", workspace_path: main.path },
    { id: "第二", kind: "project", title: "" },
    { id: chat.id, title: "Fix the cart", updated_at: expect.any(Number) },
  ]);
  expect(await ids({ workspace })).toEqual(["第二", chat.id]);
  expect(await ids({ workspace: main, kind: "project" })).toEqual([]);
  expect(await ids({ cursor: (await group.sessions.list({ limit: 2 })).next_cursor })).toEqual([chat.id]);
  await fails(group.sessions.get("none", { workspace }), "SESSION_NOT_FOUND");
  await fails(group.sessions.get(chat.id, { workspace: main }), "WORKSPACE_MISMATCH");
  await fails(group.sessions.create({ workspace, id: chat.id }), "SESSION_EXISTS");
  await fails(group.sessions.create({ workspace, id: "team" }), "INVALID_OPTION");
  await fails(group.sessions.create(), "INVALID_OPTION");
  await group.dispose();
  await fails(chat.prompt({ query: "hi" }), "GROUP_DISPOSED");
  await fails(group.sessions.create({ workspace }), "GROUP_DISPOSED");
});

test("with no storage, sessions live in memory, members' included, and nothing is written to the project", async () => {
  const root = temp_folder();
  const { chat, workspace, members } = await new_chat({ workspace: new_workspace({ storage: new_storage(root) }) });
  await say(chat, "go");
  expect(readdirSync(root, { recursive: true }).filter((name) => /sessions|groups/.test(name))).toEqual([]);
  expect(readdirSync(workspace.path)).toEqual([]);
  expect((await new_group({ members }).group.sessions.list()).items).toEqual([]);
});

/** A stored chat whose Group was disposed after one exchange. */
async function stored_chat(workspace = new_workspace()) {
  const root = temp_folder();
  const { group, chat, members } = await new_chat({ storage: new_storage(root), workspace });
  await say(chat, "one");
  await group.dispose();
  const again = (options) => new_group({ members, storage: new_storage(root), ...options }).group.sessions;
  const file = join(root, "groups/team/sessions", `${chat.id}.jsonl`);
  return {
    again,
    members,
    file,
    id: chat.id,
    workspace,
    reopen: (options) => again(options).get(chat.id, { workspace }),
  };
}

test("a Group that was edited reopens its sessions, with the new roster and goal", async () => {
  const { reopen, members } = await stored_chat();
  const [b, c] = [members[1], member("c")];
  const chat = await reopen({ members: [b, c], instruction: "New goal." });
  await say(chat, "two");
  expect(await story(chat)).toEqual(["one", "a 1", "b 1", "two", "b 2", "c 1"]);
  expect(texts(under("Messages new to you", briefings(b)[1]))).toEqual(["a 1"]);
  expect(texts(under("Messages new to you", briefings(c)[0]))).toEqual(["one", "a 1", "b 1"]);
  expect(under("Members", briefings(b)[1]).map(({ id }) => id)).toEqual(["b", "c"]);
  expect(under("Group", briefings(b)[1])[0].standing_goal).toBe("New goal.");
});

test("a chat follows a project that moved, and never runs in a second one at the old place", async () => {
  const parent = temp_folder({ "old/a.txt": "a" });
  const { again, id } = await stored_chat(new_workspace({ path: join(parent, "old") }));
  renameSync(join(parent, "old"), join(parent, "new"));
  const chat = await again().get(id, { workspace: new_workspace({ path: join(parent, "new") }) });
  await say(chat, "two");
  expect(await story(chat)).toEqual(["one", "a 1", "b 1", "two", "a 2", "b 2"]);
  mkdirSync(join(parent, "old"));
  await fails(again().get(id, { workspace: new_workspace({ path: join(parent, "old") }) }), "WORKSPACE_MISMATCH");
});

test("the log has one record for each step, and a torn one is dropped and reported", async () => {
  const { file, reopen } = await stored_chat();
  const types = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).type);
  expect(types).toEqual(["group_session", "input", "dispatch", "round", "dispatch"]);
  appendFileSync(file, '{"type":"inp');
  const logged = [];
  const chat = await reopen({ on_log: ({ message }) => logged.push(message) });
  await say(chat, "two\u2028lines");
  expect(logged).toEqual([expect.stringMatching(/torn.*12 bytes/)]);
  expect(await story(await reopen())).toEqual(["one", "a 1", "b 1", "two\u2028lines", "a 2", "b 2"]);
});

test.each([
  ["FORMAT_TOO_NEW", (text) => text.replace(/"format":\d+/, '"format":99')],
  ["STORAGE_CORRUPT", (text) => text.replace('{"type":"round"', "{oops")],
  ["STORAGE_CORRUPT", (text) => text.replace('"round"', '"other"')],
])("a log that cannot be read gives %s, is left alone and is still listed", async (code, damage) => {
  const { file, reopen, again, id } = await stored_chat();
  const damaged = damage(readFileSync(file, "utf8"));
  writeFileSync(file, damaged);
  await fails(reopen(), code);
  expect(readFileSync(file, "utf8")).toBe(damaged);
  expect((await again().list()).items).toMatchObject([{ id }]);
});

test("a session has one writer, which others can follow, until it closes or has been idle for long", async () => {
  const { reopen } = await stored_chat();
  const [writer, reader] = [await reopen({ idle_lock_ms: 60_000 }), await reopen()];
  const heard = [];
  reader.subscribe(({ message }) => message && heard.push(message.text));
  await say(writer, "two");
  await fails(reader.prompt({ query: "mine" }), "SESSION_LOCKED");
  await soon(() => heard).toEqual(["two", "a 2", "b 2"]);
  await writer.close();
  await say(reader, "three");
  await say(writer, "four");
  expect((await story(reader)).slice(6)).toEqual(["three", "a 3", "b 3", "four", "a 4", "b 4"]);
});
