import { Group } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { Workspace } from "@downcity/workspace";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { action, calls, gate, never, plugin, project } from "../../../host/test/support/index.ts";
import { front, manual_model, until, watching } from "./support.ts";

/** Chooses Agent `a` for each message of the user's, and nobody after that. */
const decider = {
  decision({ state, questions }) {
    const by_user = /## Trigger\n.*user/.test(state.text);
    return { answers: questions.map(({ id }) => ({ question_id: id, value: id === "a" && by_user, probability: 1 })) };
  },
};
const TEAM = { name: "Team", members: ["a", "b"], model: "decider" };
const code = (code) => ({ code });

async function started(agent_options = { replies: () => "Here." }) {
  const place = project();
  const members = [place.open(agent_options), place.open({ id: "b", description: "Reviews." })];
  const [{ workspace }] = members;
  const { storage } = workspace;
  for (const each of members) await each.agent.enter(each.workspace);
  const group = new Group({
    id: "fixed",
    name: "Fixed",
    members: members.map((each) => each.agent),
    model: decider,
    storage,
  });
  onTestFinished(() => group.dispose());
  const site = await front();
  const mount = (options = {}) =>
    site.mount({
      agents: members.map((each) => ({ agent: each.agent, workspaces: [each.workspace] })),
      groups: [{ group, workspaces: [workspace], model_name: "decider" }],
      editable_groups: { storage, workspaces: [workspace] },
      models: { decision: { decider }, text: { writer: scripted_model([]) } },
      group_workspace: async (id) =>
        new Workspace({ id, path: await storage.scope(["groups", id]).local_folder(["main"]), storage }),
      ...options,
    });
  return { site, mount, handler: mount(), remote: site.remote_host(), members };
}

test("a Group's own session and its project chats are apart, and activity counts their replies", async () => {
  const { remote } = await started();
  const { sessions } = remote.group("fixed");
  const [own, chat] = [await sessions.self(), await sessions.create()];
  expect(own).toMatchObject({ id: "fixed", kind: "self", title: "Fixed" });
  const heard = [];
  onTestFinished(own.subscribe((event) => heard.push(event)));
  const message = await own.prompt({ query: "Hello.", id: "m" });
  expect(await own.prompt({ query: "Hello.", id: "m" })).toEqual(message);
  await own.idle();
  expect(await own.messages()).toMatchObject([message, { sender_id: "a", text: "Here." }]);
  expect((await own.dispatches())[0].decision.member_decisions).toMatchObject([
    { selected: true },
    { selected: false },
  ]);
  await until(() => expect(heard).toContainEqual(expect.objectContaining({ type: "member", agent_id: "a" })));

  expect((await sessions.list()).items).toMatchObject([{ id: chat.id, kind: "project" }]);
  expect(await remote.activity()).toMatchObject([
    { session_id: "fixed", replies: 1, last_message: { text: "Here." }, status: "idle" },
    { session_id: chat.id, replies: 0 },
  ]);
  await chat.prompt({ query: "And here?" });
  await chat.idle();
  expect((await remote.activity()).map((each) => each.replies)).toEqual([1, 1]);
});

test("a watch joins a member's turn in mid-stream, and its approval can be answered", async () => {
  const { model, reply } = manual_model();
  const { remote } = await started({ model, tools: { pay: action(() => "ok", { approval: true }) } });
  const chat = await remote.group("fixed").sessions.create();
  await chat.prompt({ query: "Pay." });
  const first = await reply();
  first.say("I will", " pay.");
  const { when } = watching(chat);
  await when({
    status: "running",
    member_ids: ["a"],
    members: { a: { text: "I will pay." } },
    dispatches: [{ trigger: "user" }],
  });
  first.end("pay");
  const { approvals } = await when({
    approvals: [{ agent_id: "a" }],
    members: { a: { text: "", messages: [{ role: "assistant" }] } },
  });
  expect(await chat.approvals()).toEqual(approvals);
  expect((await remote.activity())[1].approvals).toBe(1);
  await chat.respond({ approval_id: approvals[0].approval_id, approved: true });
  const second = await reply();
  second.say("Paid.");
  second.end();
  const last = await when({ status: "idle", approvals: [], messages: [{}, { text: "Paid." }] });
  expect(last.members).toEqual({});
});

test("stop cancels a round", async () => {
  const { remote } = await started({ replies: [calls("pay")], tools: { pay: action(() => "ok", { approval: true }) } });
  const chat = await remote.group("fixed").sessions.self();
  await chat.prompt({ query: "Pay." });
  await until(async () => expect(await chat.approvals()).toHaveLength(1));
  await chat.stop();
  expect(await chat.checkpoint()).toEqual({ status: "idle", member_ids: [], pending_message_ids: [] });
});

test("deleting a Group deletes its chats and its members' sessions, so the next of that id starts afresh", async () => {
  const { site, remote, members } = await started();
  const { storage } = members[0].workspace;
  const create = () => site.request("v1/groups", { method: "POST", body: JSON.stringify({ ...TEAM, id: "team" }) });
  await create();
  const group = remote.group("team");
  for (const chat of [await group.sessions.self(), await group.sessions.create()]) {
    await chat.prompt({ query: "Remember this." });
    await chat.idle();
  }
  const stored = (...key) => storage.scope(["groups", "team", ...key]).list(["sessions"]);
  expect(await stored("members", "a")).toHaveLength(2);
  await group.remove();
  expect([await stored(), await stored("members", "a")]).toEqual([[], []]);

  expect((await create()).status).toBe(200);
  expect((await group.sessions.list()).items).toEqual([]);
  expect(await (await group.sessions.self()).messages()).toEqual([]);
});

test("a client's Group neither inherits nor deletes the chats of another project's Group", async () => {
  const { site, remote, members } = await started();
  const { agent, workspace } = members[0];
  const elsewhere = new Workspace({ id: "elsewhere", path: temp_folder(), storage: workspace.storage });
  const chat_elsewhere = async (id) => {
    const other = new Group({ id, members: [agent], model: decider, storage: workspace.storage });
    onTestFinished(() => other.dispose());
    const chat = await other.sessions.create({ workspace: elsewhere });
    await chat.prompt({ query: "Ours." });
    await chat.idle();
    return other;
  };
  const theirs = await chat_elsewhere("theirs");
  await site.request("v1/groups", { method: "POST", body: JSON.stringify({ ...TEAM, id: "theirs" }) });
  expect((await remote.group("theirs").sessions.list()).items).toEqual([]);
  await remote.group("theirs").remove();
  expect((await theirs.sessions.list()).items).toHaveLength(1);

  const { id } = await remote.create_group(TEAM);
  const other = await chat_elsewhere(id);
  await remote.group(id).remove();
  expect((await other.sessions.list()).items).toHaveLength(1);
});

test("saving a Group's settings in mid-round does not disturb a member's tool", async () => {
  const working = gate();
  let runs = 0;
  const tools = { work: action(() => working.pass(`run ${++runs}`)) };
  const { remote, members } = await started({ tools, replies: [calls("work"), "Done."] });
  const group = remote.group((await remote.create_group(TEAM)).id);
  const own = await group.sessions.self();
  await own.prompt({ query: "Go." });
  await working.reached;
  await group.update({ ...TEAM, name: "Renamed", members: ["a"] });
  working.open();
  await own.idle();
  expect(await own.messages()).toMatchObject([{ text: "Go." }, { text: "Done." }]);
  expect(members[0].model.requests[1].prompt.at(-1).content).toMatchObject([{ output: { value: "run 1" } }]);
  expect([runs, (await group.sessions.self()).title]).toEqual([1, "Renamed"]);
});

test("a member's turn goes on after the server has stopped cleanly in mid-round", async () => {
  const tools = { work: action(() => "worked") };
  const { remote, members, handler, mount } = await started({ tools, replies: [calls("work"), never, "Done."] });
  const own = await remote.group((await remote.create_group(TEAM)).id).sessions.self();
  const { requests } = members[0].model;
  await own.prompt({ query: "Go." });
  await expect.poll(() => requests).toHaveLength(2);
  await handler.close({ hand_over: true });
  mount();
  await own.idle();
  expect(await own.messages()).toMatchObject([{ text: "Go." }, { text: "Done." }]);
  expect(requests[2].prompt).toEqual(requests[1].prompt);
});

test("a member that is removed and added again loses its approval, also in a chat that is not open", async () => {
  let runs = 0;
  const tools = { ship: action(() => ++runs, { approval: true }) };
  const { remote, handler, mount } = await started({ tools, replies: [calls("ship"), calls("ship"), "No.", "No."] });
  const group = remote.group((await remote.create_group(TEAM)).id);
  const waiting = async (chat) => {
    await chat.prompt({ query: "Ship." });
    await expect.poll(() => chat.approvals()).toHaveLength(1);
    return [chat, (await chat.approvals())[0].approval_id];
  };
  const closed = await waiting(await group.sessions.create());
  await handler.close();
  mount();
  const open = await waiting(await group.sessions.self());
  await group.update({ ...TEAM, members: ["b"] });
  await group.update(TEAM);
  for (const [chat, approval_id] of [open, closed]) {
    expect(await chat.approvals()).toEqual([]);
    await expect(chat.respond({ approval_id, approved: true })).rejects.toMatchObject(code("APPROVAL_NOT_FOUND"));
    await chat.idle();
  }
  expect(runs).toBe(0);
});

test("a job that was set in a Group's own chat runs after a restart, with nobody opening the chat", async () => {
  const ran = [];
  const actions = {
    tick: action((_input, { workspace_id }) => ran.push(workspace_id)),
    set: action((_input, { schedule }) => schedule.set({ id: "j", action: "tick", at: Date.now() + 3_600_000 })),
  };
  const plugins = [plugin("p", { actions })];
  const { remote, handler, mount } = await started({ plugins, replies: [calls("p_set"), "Set."] });
  const { id } = await remote.create_group(TEAM);
  const own = await remote.group(id).sessions.self();
  await own.prompt({ query: "Later." });
  await own.idle();
  await handler.close();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  mount();
  await expect.poll(() => ran, { timeout: 10_000 }).toEqual([id]);
});

test("a client's Group can be edited, outlives the server, and can be deleted", async () => {
  const { remote, handler, mount } = await started();
  const made = await remote.create_group(TEAM);
  expect(made).toMatchObject({ ...TEAM, read_only: false });
  const group = remote.group(made.id);
  const own = await group.sessions.self();
  const { when } = watching(own);
  await own.prompt({ query: "One." });
  await when({ status: "idle", messages: { length: 2 } });
  await group.update({ ...TEAM, name: "Renamed", members: ["a"] });
  await own.prompt({ query: "Two." });
  await when({ status: "idle", messages: { length: 4 } });

  await handler.close();
  mount();
  expect((await remote.info()).groups).toMatchObject([
    { id: "fixed", read_only: true },
    { name: "Renamed", members: ["a"] },
  ]);
  expect((await group.sessions.self()).title).toBe("Renamed");
  await group.remove();
  await expect(group.info()).rejects.toMatchObject(code("GROUP_NOT_FOUND"));
  await when({ connection: "closed", error: code("GROUP_NOT_FOUND") });
});

test("the host's Groups are read-only, and a definition names only what the server offers", async () => {
  const { remote, mount } = await started();
  await expect(remote.group("fixed").update(TEAM)).rejects.toMatchObject(code("GROUP_READ_ONLY"));
  await expect(remote.group("fixed").remove()).rejects.toMatchObject(code("GROUP_READ_ONLY"));
  await expect(remote.create_group({ ...TEAM, model: "writer" })).rejects.toThrow(/is a text model/);
  for (const model of ["./decide.ts", "toString"]) {
    await expect(remote.create_group({ ...TEAM, model })).rejects.toMatchObject(code("DECISION_MODEL_REQUIRED"));
  }
  await expect(remote.create_group({ ...TEAM, members: ["c"] })).rejects.toMatchObject(code("AGENT_NOT_FOUND"));
  await expect(remote.create_group({ ...TEAM, members: [] })).rejects.toMatchObject(code("INVALID_OPTION"));
  expect(await remote.info()).toMatchObject({
    groups: { length: 1 },
    models: { text: ["writer"], decision: ["decider"] },
  });
  mount({ editable_groups: undefined });
  await expect(remote.create_group(TEAM)).rejects.toMatchObject(code("GROUP_READ_ONLY"));
});

test("a Group that was saved with what is now a text model asks for a new choice", async () => {
  const { remote, handler, mount } = await started();
  const group = remote.group((await remote.create_group(TEAM)).id);
  await handler.close();
  mount({ models: { text: { decider: scripted_model([]) }, decision: { other: decider } } });
  expect((await group.info()).problem).toMatchObject(code("DECISION_MODEL_REQUIRED"));
  const own = await group.sessions.self();
  await expect(own.prompt({ query: "Hello." })).rejects.toMatchObject(code("DECISION_MODEL_REQUIRED"));
  expect((await group.update({ ...TEAM, model: "other" })).problem).toBeUndefined();
  await own.prompt({ query: "Hello." });
  await own.idle();
  expect(await own.messages()).toHaveLength(2);
});

test("a draft comes from a text model, holds only real Agents, and saves nothing", async () => {
  const { remote, mount } = await started();
  const proposal = { name: "Reviewers", instruction: "Review.", members: ["b", "invented"] };
  const writer = scripted_model([`\`\`\`json\n${JSON.stringify(proposal)}\n\`\`\``, "I cannot."]);
  mount({ models: { text: { writer }, decision: { decider } } });
  expect(await remote.draft_group({ goal: "Review code." })).toEqual({ ...proposal, members: ["b"] });
  expect(JSON.stringify(writer.requests[0].prompt)).toMatch(/Reviews\..*Review code\./);
  await expect(remote.draft_group({ goal: "x" })).rejects.toMatchObject(code("DRAFT_FAILED"));
  await expect(remote.draft_group({ goal: "x", model: "decider" })).rejects.toMatchObject(code("MODEL_NOT_FOUND"));
  expect((await remote.info()).groups).toHaveLength(1);
});

test("of two updates from one revision only one is saved, and that one may be sent again", async () => {
  const { remote } = await started();
  const { id, revision } = await remote.create_group(TEAM);
  const update = (name) => remote.group(id).update({ ...TEAM, name, revision });
  expect(await update("First")).toMatchObject({ name: "First", revision: revision + 1 });
  await expect(update("Second")).rejects.toMatchObject(code("GROUP_CONFLICT"));
  expect(await update("First")).toMatchObject({ name: "First", revision: revision + 1 });
});
