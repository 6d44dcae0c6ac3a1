import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { action, calls, expect_valid, gate, host, plugin, project, run, user_texts } from "../support/index.ts";

const replies = () => "Ok.";

test("sessions list newest first, in pages, with titles", async () => {
  const { agent, workspace, create } = host({ replies });
  for (const id of ["a", "会话 B", "../c", "d", "e"]) {
    await run(await create(id), `  About\n${id}`);
    await new Promise((resolve) => setTimeout(resolve, 15));
  }
  const first = await agent.sessions.list({ workspace, limit: 3 });
  const second = await agent.sessions.list({ workspace, limit: 3, cursor: first.next_cursor });
  expect([...first.items, ...second.items].map((item) => item.title)).toEqual(
    ["e", "d", "../c", "会话 B", "a"].map((id) => `About ${id}`),
  );
  expect(second.next_cursor).toBeUndefined();
  await expect(agent.sessions.list({ workspace, cursor: "?" })).rejects.toMatchObject({ code: "INVALID_OPTION" });
});

test("a search pages through the titles that hold all its words, and a lone image is titled by its reply", async () => {
  const { agent, workspace, create } = host({ replies: () => "A café in a Straße." });
  const picture = await create("picture");
  await run(picture, [{ type: "image", data: "AAAA", media_type: "image/png" }]);
  for (const query of ["Tea", "STRASSE, cafe", "修复购物车"]) await run(await create(), query);
  const first = await agent.sessions.list({ workspace, search: " Café strasse", limit: 1 });
  const second = await agent.sessions.list({ workspace, search: " Café strasse", cursor: first.next_cursor });
  const titles = [...first.items, ...second.items].map(({ title }) => title);
  expect(titles.sort()).toEqual(["A café in a Straße.", "STRASSE, cafe"]);
  expect((await agent.sessions.list({ workspace, search: "购物" })).items).toHaveLength(1);
  await expect(agent.sessions.list({ workspace, search: 1 })).rejects.toMatchObject({ code: "INVALID_OPTION" });
});

test("create, get, archive, restore and remove", async () => {
  const { open, scope, path } = project();
  const { agent, workspace, create, get } = open({ replies });
  const ids = async (archived) => (await agent.sessions.list({ workspace, archived })).items.map((item) => item.id);
  const session = await create("s");
  await run(session, "One");
  expect(await get("s")).toBe(session);
  await expect(create("s")).rejects.toMatchObject({ code: "SESSION_EXISTS" });
  await expect(get("t")).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });

  await agent.sessions.archive("s", { workspace });
  expect([await ids(false), await ids(true)]).toEqual([[], ["s"]]);
  await expect(session.prompt({ query: "Hi" })).rejects.toMatchObject({ code: "SESSION_ARCHIVED" });
  await expect(create("s")).rejects.toMatchObject({ code: "SESSION_EXISTS" });
  await agent.sessions.restore("s", { workspace });
  await run(session, "Two");
  expect(await session.messages()).toHaveLength(4);

  await agent.sessions.remove("s", { workspace });
  await expect(session.prompt({ query: "Hi" })).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
  expect([readdirSync(`${scope}/sessions`), readdirSync(path)]).toEqual([[], []]);
  expect(await (await create("s")).messages()).toEqual([]);
});

test("a fork at any message, even of a running turn, is a valid session that runs nothing again", async () => {
  const held = gate();
  const t = vi.fn(() => "ok");
  const script = [calls("t", "t"), "One.", calls("t", "wait")];
  const { create, model } = host({
    tools: { t: action(t), wait: action(() => held.pass()) },
    replies: (_request, index) => script[index] ?? "Ok.",
  });
  const session = await create();
  await run(session, "First");
  await session.prompt({ query: "Second" });
  await held.reached;
  await session.prompt({ query: "Waiting" });

  const lengths = [];
  for (const message_id of [...(await session.messages()).map((message) => message.id), undefined]) {
    const fork = await session.fork({ message_id });
    lengths.push((await fork.messages()).length);
    expect((await run(fork, "Branch")).text).toBe("Ok.");
    expect_valid(model.requests.at(-1));
    expect(user_texts(model.requests.at(-1))).not.toContain("Waiting");
  }
  expect(lengths).toEqual([1, 4, 4, 4, 5, 6, 9, 9, 9]);
  expect(t).toHaveBeenCalledTimes(3);
  await expect(session.fork({ message_id: "?" })).rejects.toMatchObject({ code: "MESSAGE_NOT_FOUND" });
  held.open();
});

test("a fork at a turn's last message ends as that turn did, and one further back as stopped", async () => {
  const { agent, workspace, create } = host({ replies });
  const session = await create();
  await run(session, "First");
  await run(session, "Second");
  const endings = [];
  for (const { id: message_id } of (await session.messages()).slice(0, 2)) {
    const records = await agent.sessions.export((await session.fork({ message_id })).id, { workspace });
    endings.push(records.map((line) => JSON.parse(line)).findLast(({ result }) => result).result.stop_reason);
  }
  expect(endings).toEqual(["stopped", "done"]);
});

test("the turns that a fork or an import brings are not told or logged as if they ran again", async () => {
  const heard = [];
  const logged = [];
  const { agent, workspace, create } = host({
    replies,
    plugins: [plugin("meter", { on_event: ({ type }) => void heard.push(type) })],
    on_log: ({ message }) => logged.push(message),
  });
  const session = await create("s");
  await run(session, "First");
  const before = [[...heard], [...logged]];
  expect(before).toEqual([expect.arrayContaining(["turn_finish"]), ["A turn ended."]]);

  await session.fork();
  const records = await agent.sessions.export("s", { workspace });
  await agent.sessions.remove("s", { workspace });
  expect(await (await agent.sessions.import(records, { workspace })).messages()).toHaveLength(2);
  expect([heard, logged]).toEqual(before);
});

test("a prompt for a session that another process has removed does not bring it back", async () => {
  const { open, scope } = project();
  const [here, there] = [open({ replies }), open({ replies })];
  const session = await here.create("s");
  await session.close();
  await there.agent.sessions.remove("s", { workspace: there.workspace });
  await expect(session.prompt({ query: "Hello" })).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
  expect(readdirSync(`${scope}/sessions`)).toEqual([]);
});

test("an export opens whole in other storage, as an editor on Windows would save it too", async () => {
  const from = host({ replies });
  const session = await from.create("s");
  await run(session, "Line\u2028separator 中文");
  const lines = await from.agent.sessions.export("s", { workspace: from.workspace });
  const { agent, workspace } = host({ replies });
  const copy = await agent.sessions.import(`\ufeff${lines.join("\r\n")}\r\n`.split("\n"), { workspace });
  expect(await copy.messages()).toEqual(await session.messages());
  expect((await run(copy, "More")).success).toBe(true);
  await expect(agent.sessions.import(lines, { workspace })).rejects.toMatchObject({ code: "SESSION_EXISTS" });
  await expect(agent.sessions.import([lines[0], '{"type":"reply"}'], { workspace })).rejects.toMatchObject({
    code: "STORAGE_CORRUPT",
  });
});

test("a newer format and a damaged record are refused, left as they are, and hide no other session", async () => {
  const { open, scope } = project();
  const first = open({ replies });
  for (const id of ["new", "bad", "good"]) await run(await first.create(id), "Hi");
  await first.agent.dispose();
  const file = (id) => `${scope}/sessions/${id}.jsonl`;
  writeFileSync(file("new"), readFileSync(file("new"), "utf8").replace(/"format":\d+/, '"format":99'));
  appendFileSync(file("bad"), "oops\n");
  const before = readFileSync(file("bad"), "utf8");

  const { agent, workspace, get } = open({ replies });
  await expect(get("new")).rejects.toMatchObject({ code: "FORMAT_TOO_NEW" });
  await expect(get("bad")).rejects.toMatchObject({
    code: "STORAGE_CORRUPT",
    message: expect.stringContaining("Record 7"),
  });
  expect((await agent.sessions.list({ workspace })).items).toHaveLength(3);
  expect(readFileSync(file("bad"), "utf8")).toBe(before);
  await agent.sessions.remove("bad", { workspace });
  expect(existsSync(file("bad"))).toBe(false);
});

test("a session follows its project when that moves, and never runs in a second one with the same id", async () => {
  const { open, path, root } = project({ "a.txt": "a" });
  const first = open({ replies });
  await run(await first.create("s"), "One");
  await first.agent.dispose();
  const at = async (folder) => {
    const { LocalStorage, Workspace } = await import("@downcity/workspace");
    const { agent } = open({ replies });
    const workspace = new Workspace({ id: "w", path: folder, storage: new LocalStorage({ root }) });
    return { get: () => agent.sessions.get("s", { workspace }), page: await agent.sessions.list({ workspace }) };
  };

  const copy = temp_folder();
  cpSync(path, copy, { recursive: true });
  const moved = `${temp_folder()}/moved`;
  renameSync(path, moved);
  cpSync(moved, path, { recursive: true });
  const other = await at(copy);
  expect(other.page.items).toEqual([]);
  await expect(other.get()).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
  expect((await run(await (await at(moved)).get(), "Two")).success).toBe(true);
});

test.each([0, 256])(
  "with max_idle_sessions %i, an idle session is free for another process, and is followed",
  async (max_idle_sessions) => {
    const { open } = project();
    const one = open({ replies, max_idle_sessions });
    const session = await one.create("s");
    const ended = [];
    session.subscribe((event) => event.type === "turn_finish" && ended.push(event.turn_id));
    await run(session, "One");
    const { turn_id } = await run(await open({ replies }).get("s"), "Two");
    await vi.waitFor(() => expect(ended[1]).toBe(turn_id), { timeout: 20_000 });
    await run(session, "Three");
    expect(user_texts(one.model.requests[1])).toEqual(["One", "Two", "Three"]);
    const other = open({ replies });
    await other.agent.sessions.archive("s", { workspace: other.workspace });
    await expect(session.messages()).rejects.toMatchObject({ code: "SESSION_ARCHIVED" });
  },
);

test("a session whose child is at work is not free until the child has ended", async () => {
  const { open } = project();
  const held = gate();
  const { agent, workspace, create } = open({ replies: [() => held.pass("Done.")] });
  const parent = await create("s");
  const child = await agent.sessions.create({ workspace, parent });
  await parent.close();
  const turn = await child.prompt({ query: "Go" });
  await held.reached;
  const elsewhere = await open({ replies }).get("s");
  await expect(elsewhere.prompt({ query: "Mine" })).rejects.toMatchObject({ code: "SESSION_LOCKED" });
  held.open();
  expect(await turn.finished).toMatchObject({ success: true });
  expect(await run(elsewhere, "Mine")).toMatchObject({ success: true });
});
