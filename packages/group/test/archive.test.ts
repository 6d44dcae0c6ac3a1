import { globSync } from "node:fs";
import { expect, test } from "vitest";
import { never } from "../../host/test/support/index.ts";
import { member, new_chat, new_workspace, say, soon, story } from "./support.ts";

const ids = async (group, options) => (await group.sessions.list(options)).items.map(({ id }) => id);

test("an archived chat is listed apart, keeps its id, and goes on after it is restored", async () => {
  const { group, chat, workspace } = await new_chat({ members: [member("a")] });
  const { sessions } = group;
  await say(chat, "one");
  await sessions.archive(chat.id, { workspace });
  expect([await ids(group), await ids(group, { archived: true })]).toEqual([[], [chat.id]]);
  await expect(sessions.get(chat.id, { workspace })).rejects.toMatchObject({ code: "SESSION_ARCHIVED" });
  await expect(chat.prompt({ query: "lost?" })).rejects.toMatchObject({ code: "SESSION_ARCHIVED" });
  await expect(sessions.create({ id: chat.id, workspace })).rejects.toMatchObject({ code: "SESSION_EXISTS" });

  await sessions.restore(chat.id, { workspace });
  const again = await sessions.get(chat.id, { workspace });
  await say(again, "two");
  expect(await story(again)).toEqual(["one", "a 1", "two", "a 2"]);
});

test.for([false, true])("removing a chat stops it and leaves nothing of it (archived first: %s)", async (archived) => {
  const { group, chat, workspace, members } = await new_chat({ members: [member("a", never)] });
  await chat.prompt({ query: "go" });
  await soon(() => members[0].model.requests).toHaveLength(1);
  if (archived) await group.sessions.archive(chat.id, { workspace });
  await group.sessions.remove(chat.id, { workspace });
  expect(globSync(`**/${chat.id}*`, { cwd: workspace.storage.local_root })).toEqual([]);
  await expect(group.sessions.remove(chat.id, { workspace })).rejects.toMatchObject({ code: "SESSION_NOT_FOUND" });
});

test("neither the Group's own session nor another Workspace's chat can be put away", async () => {
  const { group, chat, workspace } = await new_chat();
  await group.sessions.self({ workspace });
  for (const change of ["archive", "restore", "remove"]) {
    await expect(group.sessions[change](group.id, { workspace })).rejects.toMatchObject({ code: "INVALID_OPTION" });
    const elsewhere = group.sessions[change](chat.id, { workspace: new_workspace({ id: "other" }) });
    await expect(elsewhere).rejects.toMatchObject({ code: "WORKSPACE_MISMATCH" });
  }
});
