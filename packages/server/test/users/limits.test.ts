import { empty_workspace, Workspace } from "@downcity/workspace";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { action, event_of, gate, plugin, run } from "../../../host/test/support/index.ts";
import { front, SESSIONS, until } from "../http/support.ts";
import { for_users } from "./support.ts";

const TOO_MANY = { code: "TOO_MANY_REQUESTS" };
const outcomes = async (tries) => (await Promise.allSettled(tries)).map(({ reason }) => reason?.code ?? "ok").sort();

/** `inside` has the ids of the Workspaces that the Agent is in. */
function desk() {
  const slow = gate();
  const inside = new Set();
  const definition = plugin("desk", {
    enter_workspace: ({ workspace_id }) => void inside.add(workspace_id),
    leave_workspace: ({ workspace_id }) => void inside.delete(workspace_id),
    actions: {
      slow: action(() => slow.pass("Finished.")),
      pay: action(() => "Paid.", { approval: true }),
      later: action((_, { schedule }) => schedule.set({ id: "j", action: "pay", at: Date.now() + 3_600_000 })),
      unasked: action(
        async (_, { sessions }) => void (await (await sessions.create()).prompt({ query: "call desk_slow" })),
      ),
    },
    commands: { slow: { description: "Waits.", run: () => slow.pass({}) } },
  });
  return { slow, inside, agent: { plugins: [definition] } };
}

test("a user's turns past the limit get a 429 and store nothing, however they race, and others go on", async () => {
  const { slow, agent } = desk();
  const { ann, bob } = await for_users({ agent, max_user_turns: 2 });
  const waiting = await ann.sessions.create();
  const approval = await event_of(await waiting.prompt({ query: "call desk_pay" }), "approval_request");
  const sessions = await Array.fromAsync({ length: 6 }, () => ann.sessions.create());
  const tries = sessions.map((session) => session.prompt({ query: "call desk_slow" }));
  expect(await outcomes(tries)).toEqual([...Array(4).fill("TOO_MANY_REQUESTS"), "ok", "ok"]);
  const used = await Array.fromAsync(sessions, async (session) => (await session.info()).title !== "");
  expect(used.filter(Boolean)).toHaveLength(2);

  const spare = sessions[used.indexOf(false)];
  const response = await ann.request(`${SESSIONS}/${spare.id}/prompt`, { method: "POST", body: { query: "Hi." } });
  expect(response.status).toBe(429);
  const chat = await ann.chats.create();
  const more = [
    () => spare.command({ name: "slow" }),
    () => spare.compact(),
    () => ann.remote.call_tool({ name: "desk_slow" }),
    () => chat.prompt({ query: "Hi." }),
    () => waiting.respond({ ...approval, approved: true }),
  ];
  for (const start of more) await expect(start()).rejects.toMatchObject(TOO_MANY);
  const joined = await sessions[used.indexOf(true)].prompt({ query: "This joins its turn." });
  expect(await run(await bob.sessions.create(), "Hi.")).toMatchObject({ success: true });

  slow.open();
  await joined.finished;
  expect(await (await waiting.respond({ ...approval, approved: true })).finished).toMatchObject({ success: true });
});

test("work that has run is never reported as refused: not a prompt that is sent again, nor a turn with no stream", async () => {
  const { slow, agent } = desk();
  const { ann } = await for_users({ agent, max_user_turns: 1, max_user_streams: 1 });
  const [done, busy] = [await ann.sessions.create(), await ann.sessions.create()];
  const stream = await ann.request(`${SESSIONS}/${busy.id}/events`);
  const first = await done.prompt({ id: "p", query: "Hi." });
  const { finished } = first;
  await until(async () => expect(await done.messages()).toHaveLength(2));
  await stream.body.cancel();
  expect(await finished).toMatchObject({ success: true });

  await busy.prompt({ query: "call desk_slow" });
  expect((await done.prompt({ id: "p", query: "Hi." })).id).toBe(first.id);
  slow.open();
});

test("a group chat and a command count for as long as they run", async () => {
  const { slow, agent } = desk();
  const { ann } = await for_users({ agent, max_user_turns: 2 });
  const [chat, session, spare] = [await ann.chats.create(), await ann.sessions.create(), await ann.sessions.create()];
  const command = session.command({ name: "slow" });
  await slow.reached;
  await chat.prompt({ query: "call desk_slow" });
  await expect(spare.prompt({ query: "Hi." })).rejects.toMatchObject(TOO_MANY);
  slow.open();
  await Promise.all([command, chat.idle()]);
  expect(await run(spare, "Hi.")).toMatchObject({ success: true });
});

test("streams and stored sessions have a limit for each user, and what is given back can be used again", async () => {
  const { ann, bob } = await for_users({ max_user_streams: 2, max_user_sessions: 3 });
  const first = await ann.sessions.create();
  const tries = [first.fork(), ...Array.from({ length: 5 }, () => ann.sessions.create())];
  expect(await outcomes(tries)).toEqual([...Array(4).fill("TOO_MANY_REQUESTS"), "ok", "ok"]);
  const other = (await ann.sessions.list()).items.find(({ id }) => id !== first.id);
  await ann.sessions.archive(other.id);
  await expect(ann.sessions.create()).rejects.toMatchObject(TOO_MANY);
  await ann.sessions.remove(other.id);
  await ann.sessions.create();
  expect(await outcomes(Array.from({ length: 4 }, () => ann.chats.create()))).toEqual([
    TOO_MANY.code,
    "ok",
    "ok",
    "ok",
  ]);

  const open = (user, { id }) => user.request(`${SESSIONS}/${id}/events`);
  const streams = [await open(ann, first), await open(ann, first), await open(ann, first)];
  const bobs = await open(bob, await bob.sessions.create());
  expect([...streams, bobs].map(({ status }) => status)).toEqual([200, 200, 429, 200]);
  await streams[0].body.cancel();
  await until(async () => expect((await open(ann, first)).status).toBe(200));
});

test("an idle Workspace is left, and its sessions, chats and approvals are there when the user is back", async () => {
  const { inside, agent } = desk();
  const { ann } = await for_users({ own: true, agent, idle_ms: 20 });
  const chat = await ann.chats.create();
  await chat.prompt({ query: "One." });
  await chat.idle();
  const session = await ann.sessions.create();
  await session.prompt({ query: "call desk_pay" });
  await until(async () => expect(await session.approvals()).toHaveLength(1));
  await until(() => expect(inside.size).toBe(0));

  const [approval] = await session.approvals();
  expect(await (await session.respond({ ...approval, approved: true })).finished).toMatchObject({ success: true });
  await chat.prompt({ query: "Two." });
  await chat.idle();
  expect((await chat.messages()).map(({ text }) => text)).toEqual(["One.", "Done.", "Two.", "Done."]);
  await until(() => expect(inside.size).toBe(0));
});

test("a Workspace stays while it has a turn, a stream or a job, and the other idle ones are few", async () => {
  const { slow, inside, agent } = desk();
  const { as } = await for_users({ own: true, agent, max_idle_workspaces: 1 });
  const session = await as("turn").sessions.create();
  const turn = await session.prompt({ query: "call desk_slow" });
  const { id } = await as("stream").sessions.create();
  const stream = await as("stream").request(`${SESSIONS}/${id}/events`);
  await as("job").remote.call_tool({ name: "desk_later" });
  await as("plugin").remote.call_tool({ name: "desk_unasked" });
  for (const user of ["one", "two", "three"]) await as(user).sessions.list();
  await until(() => expect([...inside].sort()).toEqual(["job", "plugin", "stream", "three", "turn"]));
  slow.open();
  expect(await turn.finished).toMatchObject({ success: true });
  await stream.body.cancel();
});

test("a Workspace that one handler has done with stays while another handler of the Agent uses it", async () => {
  const { inside, agent: options } = desk();
  const workspaces = (id) => empty_workspace({ id, storage: first.storage });
  const first = await for_users({ workspaces, agent: options, max_idle_workspaces: 1 });
  const site = await front();
  const agents = [{ agent: first.agent, workspaces }];
  site.mount({ token: undefined, authorize: () => ({ user: "ann" }), agents, idle_ms: 20 });
  const { id } = await first.ann.sessions.create();
  const stream = await site.request(`${SESSIONS}/${id}/events`);
  for (const user of ["one", "two"]) await first.as(user).sessions.list();
  await until(() => expect(inside.has("one")).toBe(false));
  expect(inside.has("ann")).toBe(true);
  await stream.body.cancel();
  await until(() => expect(inside.has("ann")).toBe(false));
});

test("users share a Workspace that has one id, unless its environment is one user's own", async () => {
  const path = temp_folder({ "plan.txt": "Ship it." });
  const env_of = { eve: { API_TOKEN: "the-token-of-eve" } };
  const workspaces = (user) => new Workspace({ id: "team", path, storage: server.storage, env: env_of[user] });
  const server = await for_users({ workspaces });
  const read = (user) => server.as(user).remote.call_tool({ name: "read", input: { file_path: "plan.txt" } });
  for (const output of await Promise.all(["ann", "bob", "ann"].map(read)))
    expect(JSON.stringify(output)).toContain("Ship it.");
  await expect(read("eve")).rejects.toMatchObject({ code: "WORKSPACE_ID_CONFLICT" });
});
