import { readdirSync, readFileSync, rmSync } from "node:fs";
import { image_result } from "@downcity/plugin-api";
import { MemoryStorage } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { image, png } from "../../../../test/support/images.ts";
import { action, calls, plugin, project, results_in, run } from "../support/index.ts";

const [photo, shot] = [1, 2].map((seed) => png(60, 60, { seed }));
const long = Array.from({ length: 20_000 }, (_, index) => `line ${index}`).join("\n");
const tools = {
  shoot: action(() => image_result({ data: shot, media_type: "image/png", text: "The page" })),
  dump: action(() => long),
};
const query = [{ type: "text", text: "Compare" }, image(photo)];
const stored_in = (scope) => readdirSync(scope, { recursive: true }).filter((path) => /^blobs\/.+\/./.test(path));

async function worked(place = project(), options = {}) {
  const own = place.open({ tools, replies: [calls("shoot", "dump"), "Done."], ...options });
  const session = await own.create("s");
  const told = [];
  session.subscribe((event) => told.push(event));
  const turn = await run(session, query);
  return { ...place, ...own, session, turn, told, here: { workspace: own.workspace } };
}

function expect_whole(messages) {
  expect(messages[0].content).toEqual(query);
  expect(messages[2].output.parts).toContainEqual(image(shot));
  expect(messages[3].output).toBe(long);
  expect(JSON.stringify(messages)).not.toMatch(/blob|partial/);
}

/** Storage that tells `before` of each read and replace. */
function watched(before) {
  const storage = new MemoryStorage();
  const scope = (key) => {
    const own = storage.scope(key);
    const tap = (name) => async (path, rest) => before(name, path).then(() => own[name](path, rest));
    return { ...own, read: tap("read"), replace: tap("replace") };
  };
  return { scope };
}

test("images and large results are not in the log, and the model, callers, events and hooks get them whole", async () => {
  const seen = { events: [] };
  const watcher = plugin("watcher", {
    before_step: ({ messages }) => void Object.assign(seen, { step: messages }),
    before_compact: ({ messages }) => Object.assign(seen, { compacted: messages }) && { summary: "So far" },
    on_event: (event) => void seen.events.push(event),
  });
  const { scope, session, turn, told, model, open } = await worked(project(), { plugins: [watcher] });
  const log = readFileSync(`${scope}/sessions/s.jsonl`, "utf8");
  for (const part of [photo, shot, "line 10000"]) expect(log).not.toContain(part);
  expect(stored_in(scope)).toHaveLength(3);

  for (const data of [photo, shot]) expect(JSON.stringify(model.requests[1].prompt)).toContain(data);
  const outputs = turn.events.filter(({ type }) => type === "tool_result").map(({ output }) => output);
  expect(outputs).toEqual([image_result({ data: shot, media_type: "image/png", text: "The page" }), long]);
  expect(told).toEqual(turn.events);
  expect(seen.events).toEqual(turn.events);
  await session.compact();
  for (const messages of [seen.step, seen.compacted, await session.messages()]) expect_whole(messages);
  expect_whole(await (await open().get("s")).messages());
});

test("a reader in another process is told whole results, in order", async () => {
  const place = project();
  const writer = await place.open({ tools, replies: [calls("shoot", "dump"), "Done."] }).create("s");
  const told = [];
  (await place.open().get("s")).subscribe((event) => told.push(event));
  const { events } = await run(writer, query);
  await vi.waitUntil(() => told.at(-1)?.type === "turn_finish", { timeout: 30_000 });
  const stored = (all) => all.filter(({ type }) => !type.endsWith("_delta"));
  expect(stored(told)).toEqual(stored(events));
});

test("read_result reads on in a stored result after a restart", async () => {
  const { session, open } = await worked();
  const { call_id } = (await session.messages())[3];
  await session.close();
  const input = { call_id, offset: long.indexOf("line 10000") };
  const again = open({ tools, replies: [calls({ name: "read_result", input }), "Read."] });
  await run(await again.get("s"), "More");
  expect(results_in(again.model.requests[1]).at(-1).output.value).toMatch(/^line 10000\nline 10001/);
});

test("a fork, an archive and an import have values of their own, and removal leaves none", async () => {
  const { scope, session, agent, here } = await worked();
  const [whole, early] = [await session.fork(), await session.fork({ message_id: (await session.messages())[0].id })];
  expect(stored_in(scope)).toHaveLength(3 + 3 + 1);
  await agent.sessions.archive("s", here);
  const lines = await agent.sessions.export("s", here);
  expect(await Array.fromAsync(agent.sessions.export_stream("s", here))).toEqual(lines);
  await agent.sessions.restore("s", here);
  expect_whole(await session.messages());
  await agent.sessions.remove("s", here);
  await expect(session.prompt({ query })).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
  expect_whole(await whole.messages());

  const other = project({}, { storage: new MemoryStorage() }).open();
  const there = { workspace: other.workspace };
  expect_whole(await (await other.agent.sessions.import(lines, there)).messages());
  expect_whole(await (await agent.sessions.import(other.agent.sessions.export_stream("s", there), here)).messages());
  for (const id of ["s", whole.id, early.id]) await agent.sessions.remove(id, here);
  expect(stored_in(scope)).toEqual([]);
});

test("an import that fails leaves nothing, and takes nothing from a session of its id", async () => {
  const { scope, agent, here, session } = await worked();
  const damaged = [...(await agent.sessions.export("s", here)), "{"];
  await expect(agent.sessions.import(damaged, here)).rejects.toMatchObject({ code: "STORAGE_CORRUPT" });
  expect_whole(await session.messages());
  const raw = readFileSync(`${scope}/sessions/s.jsonl`, "utf8").split("\n");
  await agent.sessions.remove("s", here);
  await expect(agent.sessions.import(damaged, here)).rejects.toMatchObject({ code: "STORAGE_CORRUPT" });
  await expect(agent.sessions.import(raw, here)).rejects.toThrow("without the attachment");
  expect(stored_in(scope)).toEqual([]);
});

test("opening loads no value, and a stream or `max_bytes` only those that it gives", async () => {
  let loads = 0;
  const storage = watched(async (name, [folder]) => {
    if (name === "read" && folder === "blobs") loads++;
  });
  const { session, open } = await worked(project({}, { storage }));
  await session.close();
  loads = 0;
  const { agent, workspace, get } = open();
  const again = await get("s");
  await again.info();
  expect(loads).toBe(0);
  for await (const line of agent.sessions.export_stream("s", { workspace })) if (line.includes(photo)) break;
  expect(loads).toBe(1);
  const [prompt, , result, dump] = await again.messages({ max_bytes: 1 });
  expect(loads).toBe(2);
  expect([prompt.partial, prompt.content[1], result.partial, dump.output]).toEqual([true, image(""), true, long]);
});

test("a record is stored only after its values are, wherever the process stops", async () => {
  for (const fatal of [1, 2, 3]) {
    let writes = 0;
    const stalled = Promise.withResolvers();
    const storage = watched(async (name, [folder]) => {
      if (name === "replace" && folder === "blobs" && ++writes === fatal) await new Promise(stalled.resolve);
    });
    const place = project({}, { storage });
    const session = await place.open({ tools, replies: [calls("shoot", "dump"), "Done."] }).create("s");
    const running = run(session, query);
    const go_on = await stalled.promise;
    expect(await (await place.open().get("s")).messages()).toHaveLength([0, 2, 3][fatal - 1]);
    go_on();
    expect((await running).success).toBe(true);
  }
});

test("a value that has gone is an error for callers, and a note for the model", async () => {
  const { scope, session, open } = await worked();
  await session.close();
  rmSync(`${scope}/blobs`, { recursive: true });
  const { get, model } = open({ replies: ["Still here."] });
  const again = await get("s");
  await expect(again.messages()).rejects.toMatchObject({ code: "STORAGE_CORRUPT" });
  expect((await run(again, "Go on")).success).toBe(true);
  expect(model.requests[0].prompt[0].content[1].text).toContain("missing from storage");
});

test("a result that imitates a reference stays what it is", async () => {
  const forged = { type: "content", parts: [image("blob:00ff:4:1")], blobs: [{ path: ["parts"], id: "00ff" }] };
  const { create } = project().open({ tools: { forge: action(() => forged) }, replies: [calls("forge"), "Done."] });
  const session = await create();
  await run(session, "Go");
  expect((await session.messages())[2].output.parts).toEqual(forged.parts);
});

test("a log that holds its images still opens, and its fork stores them beside its own", async () => {
  const { scope, agent, here, session, open, workspace } = await worked();
  const lines = await agent.sessions.export("s", here);
  await agent.sessions.remove(session.id, here);
  await workspace.storage.scope(["agents", "a", "workspaces", "w"]).replace(["sessions", "s.jsonl"], lines);
  const { get, model } = open({ replies: ["Seen."] });
  const old = await get("s");
  await run(old, "Again");
  expect(JSON.stringify(model.requests[0].prompt)).toContain(shot);
  expect(stored_in(scope)).toEqual([]);
  expect_whole(await (await old.fork()).messages());
  expect(stored_in(scope)).toHaveLength(3);
});

test("a command that fails again and again with a long output is still stopped", async () => {
  const failing = { build: action(() => ({ exit_code: 1, output: long })) };
  const session = await project()
    .open({ tools: failing, replies: () => calls("build") })
    .create();
  expect((await run(session, "Build")).error.message).toContain("same failing call");
});
