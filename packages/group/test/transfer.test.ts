import { readdirSync, readFileSync } from "node:fs";
import { MemoryStorage } from "@downcity/workspace";
import { expect, test } from "vitest";
import { image, png } from "../../../test/support/images.ts";
import { action, calls } from "../../host/test/support/index.ts";
import { briefings, member, new_chat, new_group, new_storage, new_workspace, say, soon, story } from "./support.ts";

const tools = { deploy: action(() => "ok", { approval: true }) };

/** A chat with one whole round, and a second in which a has answered and b waits for approval. */
async function exported() {
  const members = [member("a"), member("b", ["b 1", calls("deploy")], { tools })];
  const { group, chat, workspace, events } = await new_chat({ members, storage: new_storage() });
  await say(chat, "first");
  await chat.prompt({ query: "second" });
  await soon(() => chat.approvals()).toHaveLength(1);
  await soon(() => events.filter(({ event }) => event?.type === "turn_finish")).toHaveLength(3);
  await expect(group.sessions.export("other", { workspace })).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
  return { id: chat.id, lines: await group.sessions.export(chat.id, { workspace }) };
}

function elsewhere() {
  const members = [member("a", []), member("b", ["deployed"], { tools })];
  const { group } = new_group({ members, storage: new MemoryStorage() });
  return { sessions: group.sessions, members, here: { workspace: new_workspace({ id: "other" }) } };
}

test("a chat moves to another provider and folder in mid-round, with its members' histories", async () => {
  const { id, lines } = await exported();
  const { sessions, members, here } = elsewhere();
  const as_saved = lines.map((line, index) => `${index ? "" : "\uFEFF"}${line}\r`);
  const chat = await sessions.import(as_saved, here);
  await chat.respond({ approval_id: (await chat.approvals())[0].approval_id, approved: true });
  await chat.idle();
  expect(await story(chat)).toEqual(["first", "a 1", "b 1", "second", "a 2", "deployed"]);
  expect(briefings(members[1])).toHaveLength(2);
  await expect(sessions.import(lines, here)).rejects.toMatchObject({ code: "SESSION_EXISTS" });
  expect((await sessions.list(here)).items).toMatchObject([{ id, title: "first" }]);
});

test.each([
  ["INVALID_OPTION", (lines) => JSON.parse(lines.at(-1)).records],
  ["INVALID_OPTION", (lines) => lines.join("\n")],
  ["STORAGE_CORRUPT", (lines) => [...lines, '{"type":"round"}']],
  ["STORAGE_CORRUPT", (lines) => [...lines, '{"type":"member","agent_id":"c","records":["{"]}']],
])("a wrong or damaged import gives %s and stores nothing", async (code, damage) => {
  const { sessions, here } = elsewhere();
  await expect(sessions.import(damage((await exported()).lines), here)).rejects.toMatchObject({ code });
  expect((await sessions.list()).items).toEqual([]);
});

test("a chat's attachments lie beside its logs, and reach its strategy, members, listeners and export", async () => {
  const attachments = [image(png(60, 60))];
  const [{ data }] = attachments;
  const storage = new_storage();
  const { group, chat, workspace, events, inputs, members } = await new_chat({ members: [member("a")], storage });
  const sent = await chat.prompt({ query: [{ type: "text", text: "Look" }, ...attachments] });
  await chat.idle();
  const lines = await group.sessions.export(chat.id, { workspace });
  const { sessions, here } = elsewhere();
  const [imported] = await (await sessions.import(lines, here)).messages();
  const told = events.find(({ type }) => type === "message").message;
  for (const message of [sent, told, imported, inputs[0].history[0], inputs[0].pending_messages[0]])
    expect(message).toEqual({
      id: sent.id,
      at: sent.at,
      sender_type: "user",
      sender_id: "user",
      text: "Look",
      attachments,
    });
  expect(JSON.stringify(members[0].model.requests[0].prompt)).toContain(data);
  expect((await sessions.export(chat.id, here)).filter((line) => line.includes(data))).toHaveLength(2);

  const files = readdirSync(storage.local_root, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  const holders = files.filter((it) => readFileSync(`${it.parentPath}/${it.name}`, "utf8").includes(data));
  expect(holders.map((it) => it.parentPath.endsWith(`/blobs/${chat.id}`))).toEqual([true, true]);
});
