import { define_plugin } from "@downcity/plugin-api";
import { MemoryStorage } from "@downcity/workspace";
import { expect, test } from "vitest";
import checklist from "../../../examples/plugins/checklist.ts";
import { action, calls, gate } from "../../host/test/support/index.ts";
import { group_folder, remove_chats } from "../src/folder.ts";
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
} from "./support.ts";

const code = (code) => ({ code });
const plugins = [checklist];
const tick = calls({ name: "checklist_tick", input: { text: "Milk" } });
const of_type = (events, type) => events.flatMap(({ event }) => (event?.type === type ? event : []));
const shared_storage = () => Object.assign(new MemoryStorage(), { shared: true });
const STORAGES = [
  ["local", () => new_storage()],
  ["shared", shared_storage],
];

async function waiting(chat, message) {
  await soon(() => chat.questions()).toMatchObject([{ message: expect.stringContaining(message) }]);
  return (await chat.questions())[0];
}

/** Another process on the same chat. */
async function reopen({ chat, workspace }, storage, members) {
  const { group } = new_group({ members, storage });
  const again = await group.sessions.get(chat.id, { workspace: new_workspace({ path: workspace.path }) });
  const events = [];
  again.subscribe((event) => events.push(event));
  return { group, chat: again, events };
}

test.each(STORAGES)(
  "a member's command asks, shows, and has that member alone answer its prompt (%s storage)",
  async (_, storage) => {
    const members = [member("a"), member("b", ["b 1", tick, "Ticked."], { plugins })];
    const { chat, events } = await new_chat({ members, storage: storage(), idle_lock_ms: 0 });
    expect(await chat.list_commands()).toMatchObject([{ agent_id: "b", name: "check" }]);
    expect(await chat.list_tools()).toContainEqual(
      expect.objectContaining({ agent_id: "b", display: { title: "Tick off {text}" } }),
    );
    await expect(chat.command({ agent_id: "a", name: "check" })).rejects.toMatchObject(code("COMMAND_NOT_FOUND"));
    await expect(chat.command({ agent_id: "c", name: "check" })).rejects.toMatchObject(code("AGENT_NOT_FOUND"));
    await say(chat, "Hello.");

    const command = chat.command({ agent_id: "b", name: "check", args: "Milk" });
    const question = await waiting(chat, "When");
    await chat.idle();
    await expect(chat.answer({ ...question, value: "never" })).rejects.toMatchObject(code("INVALID_ANSWER"));
    await expect(chat.answer({ question_id: "x", value: "now" })).rejects.toMatchObject(code("QUESTION_NOT_FOUND"));
    await chat.answer({ ...question, value: "now" });
    expect(await command).toMatchObject({ message: { sender_type: "user", agent_id: "b" } });
    await chat.answer({ ...(await waiting(chat, "done?")), value: { done: true } });
    await chat.idle();

    expect(await story(chat)).toEqual(["Hello.", "a 1", "b 1", "Do this, and tick it off: Milk", "Ticked."]);
    expect(await chat.shown()).toMatchObject([
      { agent_id: "b", position: 3, markdown: expect.stringContaining("[x]") },
    ]);
    expect(["question", "request_end", "show"].map((type) => of_type(events, type).length)).toEqual([2, 2, 4]);
  },
);

test.each(STORAGES)("a command's questions, and a tool's, wait across restarts (%s storage)", async (_, make) => {
  const storage = make();
  const first = await new_chat({ members: [member("a", [], { plugins })], storage });
  const cut_off = first.chat.command({ agent_id: "a", name: "check" }).catch((error) => error);
  await waiting(first.chat, "What");
  await first.group.dispose();
  expect(await cut_off).toMatchObject(code("APPROVAL_PENDING"));

  const second = await reopen(first, storage, [member("a", [tick], { plugins })]);
  await second.chat.answer({ ...(await waiting(second.chat, "What")), value: "Milk" });
  await second.chat.answer({ ...(await waiting(second.chat, "When")), value: "now" });
  await waiting(second.chat, "done?");
  await second.group.dispose();

  const { chat } = await reopen(first, storage, [member("a", ["Ticked."], { plugins })]);
  await chat.answer({ ...(await waiting(chat, "done?")), value: { done: true } });
  await chat.idle();
  expect(await story(chat)).toEqual(["Do this, and tick it off: Milk", "Ticked."]);
  expect(await chat.shown()).toMatchObject([{ markdown: "### Checklist\n- [x] Milk (now)" }]);
});

test("on two hosts, a command runs beside the other host's round, and each hears each event once", async () => {
  const storage = shared_storage();
  const working = gate();
  const members = (replies) => [member("a", replies), member("b", [], { plugins })];
  const one = await new_chat({
    members: members([() => working.pass("Done.")]),
    storage,
    choose: (it) => (it.trigger === "user" ? ["a"] : []),
  });
  const two = await reopen(one, storage, members([]));
  await one.chat.prompt({ query: "Work." });
  await working.reached;
  const command = two.chat.command({ agent_id: "b", name: "check" });
  await soon(() => of_type(one.events, "question")).toHaveLength(1);
  await one.chat.answer({ ...(await waiting(one.chat, "What")), value: "Milk" });
  working.open();
  await one.chat.idle();
  await one.chat.answer({ ...(await waiting(one.chat, "When")), value: "later" });
  expect(await command).toEqual({ text: "Added: Milk" });
  for (const { events } of [one, two]) {
    await soon(() => ["question", "request_end", "show"].map((type) => of_type(events, type).length)).toEqual([
      2, 2, 2,
    ]);
  }
});

test("stop ends a command that waits, and a before_prompt hook that does", async () => {
  const asks = define_plugin({
    name: "asks",
    before_prompt: async (_, it) => void (await it.ask({ message: "Send?" })),
  });
  const { chat } = await new_chat({ members: [member("a", undefined, { plugins: [checklist, asks] })] });
  const command = chat.command({ agent_id: "a", name: "check" }).catch((error) => error);
  await waiting(chat, "What");
  await chat.stop();
  expect(await command).toMatchObject(code("TURN_STOPPED"));
  await chat.prompt({ query: "One." });
  await waiting(chat, "Send?");
  await chat.stop();
  await soon(() => chat.questions()).toEqual([]);
  await chat.prompt({ query: "Two." });
  await chat.answer({ ...(await waiting(chat, "Send?")), value: "yes" });
  await chat.idle();
  expect(await story(chat)).toEqual(["One.", "stopped", "Two.", "a 1"]);
});

test("a member's before_prompt judges its briefing, and what it rejected is not sent again", async () => {
  const guard = define_plugin({
    name: "guard",
    before_prompt: ({ query }) =>
      query.includes("Forbidden") ? { reject: "No." } : { query: query.replaceAll("4111x", "[card]") },
  });
  const { chat, members } = await new_chat({ members: [member("a", undefined, { plugins: [guard] }), member("b")] });
  await say(chat, "Forbidden.");
  await say(chat, "Pay with 4111x.");
  expect(await story(chat)).toEqual(["Forbidden.", "member_failed", "b 1", "Pay with 4111x.", "a 1", "b 2"]);
  expect((await chat.messages())[1].error).toMatchObject(code("PROMPT_REJECTED"));
  expect(briefings(members[0])).toEqual([expect.stringContaining("Pay with [card].")]);
});

/** A member whose tool hands the work to a child, which needs an approval. */
function delegating(replies) {
  const delegate = action(
    async (_input, { sessions, session, call_id }) => {
      const child = await sessions.create({ parent: session, id: `child-${call_id}` });
      return (await (await child.prompt({ id: "task", query: "Pay." })).finished).text;
    },
    { repeatable: true },
  );
  const plugin = define_plugin({ name: "team", actions: { delegate } });
  return member("a", replies, { plugins: [plugin], tools: { pay: action(() => "paid", { approval: true }) } });
}

test("a member's child asks in the chat, and is exported, imported and removed with it", async () => {
  const members = [delegating([calls("team_delegate"), calls("pay")])];
  const { group, chat, workspace, events } = await new_chat({ members, storage: new_storage() });
  await chat.prompt({ query: "Go." });
  await soon(() => chat.approvals()).toMatchObject([{ agent_id: "a", name: "pay", child_id: expect.any(String) }]);
  expect(of_type(events, "child")).not.toEqual([]);
  const lines = await group.sessions.export(chat.id, { workspace });

  const storage = new_storage();
  const agent = delegating(["Child: not paid.", "Parent: not paid."]);
  const other = new_group({ members: [agent], storage }).group;
  const moved = await other.sessions.import(lines, { workspace: new_workspace() });
  await moved.respond({ ...(await moved.approvals())[0], approved: false, reason: "Too dear." });
  await moved.idle();
  expect(texts(await moved.messages())).toEqual(["Go.", "Parent: not paid."]);
  expect(JSON.stringify(agent.model.requests[0])).toContain("Too dear.");

  await other.dispose();
  const logs = () => storage.scope(["groups", "team", "members", "a"]).list(["sessions"]);
  expect(await logs()).toHaveLength(2);
  await remove_chats(group_folder(storage, "team", []), "team", [workspace]);
  expect(await logs()).toEqual([]);
});

test("a member that has only run a command is exported too", async () => {
  const { group, chat, workspace } = await new_chat({ members: [member("a", [], { plugins })] });
  const command = chat.command({ agent_id: "a", name: "check", args: "Milk" });
  await chat.answer({ ...(await waiting(chat, "When")), value: "later" });
  await command;
  const { sessions } = new_group({ members: [member("a", [], { plugins })] }).group;
  const copy = await sessions.import(await group.sessions.export(chat.id, { workspace }), { workspace });
  expect(await copy.shown()).toMatchObject([{ place: "panel" }, { place: "status" }]);
});
