// @module-tag slow
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { action, calls, gate, never } from "../../host/test/support/index.ts";
import { use_postgres } from "../../storage-postgres/test/support/fixture.ts";
import { everybody_once, member, new_group, new_workspace, say, soon, statuses, story, texts } from "./support.ts";

const postgres = use_postgres();
const tools = { deploy: action(() => "ok", { approval: true }) };
const marks = (storage) => storage.scope(["groups", "team"]).list(["running"]);

/** Hosts on one chat, each with a connection, a Group and an Agent of its own. */
async function hosts_with(scripts, options = {}) {
  const { path } = new_workspace();
  const hosts = scripts.map((script) => {
    const storage = postgres.open();
    const members = [member("a", script, { tools })];
    return { storage, members, workspace: new_workspace({ path }), ...new_group({ members, storage, ...options }) };
  });
  const { id } = await hosts[0].group.sessions.create({ workspace: hosts[0].workspace });
  const chats = await Promise.all(hosts.map(({ group, workspace }) => group.sessions.get(id, { workspace })));
  return { hosts, chats };
}

function record(chat) {
  const events = [];
  chat.subscribe((event) => events.push(event));
  return {
    events,
    said: () => events.flatMap(({ message }) => message?.text ?? []),
    member: () => events.flatMap(({ event }) => event?.type ?? []),
  };
}

test("any host takes a prompt, an approval and a subscription, and is the writer only while there is work", async () => {
  const { hosts, chats } = await hosts_with([[calls("deploy"), "one 1", "one 2", "one 3"], ["two 1"]]);
  const [one, two] = chats;
  const [here, there] = chats.map(record);
  await one.prompt({ query: "first" });
  await soon(there.member).toContain("approval_request");
  const [{ approval_id }] = await two.approvals();
  const sent = await two.prompt({ id: "m", query: "second" });
  expect((await one.messages()).at(-1)).toEqual(sent);
  expect(await two.prompt({ id: "m", query: "second" })).toEqual(sent);
  const wrong = two.respond({ approval_id: "?", approved: true });
  await expect(wrong).rejects.toMatchObject({ code: "APPROVAL_NOT_FOUND" });
  await two.respond({ approval_id, approved: true });
  await Promise.all([two.idle(), one.idle()]);
  await two.respond({ approval_id, approved: true });
  await soon(() => marks(hosts[0].storage)).toEqual([]);

  await say(two, "third");
  await say(one, "fourth");
  const whole = ["first", "second", "one 1", "one 2", "third", "two 1", "fourth", "one 3"];
  await soon(() => [here.said(), there.said()]).toEqual([whole, whole]);
  await soon(() => here.member().filter((type) => type === "turn_finish")).toHaveLength(4);
  await soon(there.member).toEqual(here.member());
});

test("another host's input supersedes a decision, its limit is told, and its commands keep their order", async () => {
  const deciding = gate();
  const choose = (input, index) => (index === 0 ? deciding.pass(["a"]) : everybody_once(input));
  const { hosts, chats } = await hosts_with([[never], []], { choose, max_pending_messages: 3 });
  const [one, two] = chats;
  await one.prompt({ query: "first" });
  await deciding.reached;
  await two.prompt({ query: "second" });
  await soon(() => hosts[0].members[0].model.requests).toHaveLength(1);
  const sent = await Promise.allSettled([two.prompt({ query: "third" }), two.prompt({ query: "full" }), two.stop()]);
  expect(sent.map(({ reason }) => reason?.code)).toEqual([undefined, "GROUP_BUSY", undefined]);
  expect(await story(two)).toEqual(["first", "second", "third", "stopped"]);
  expect(await statuses(two)).toEqual(["superseded", "completed", "stopped"]);
});

test("a stop that is handled a second time drops no later input", async () => {
  const { hosts, chats } = await hosts_with([[never, never], []]);
  const [one, two] = chats;
  await one.prompt({ query: "first" });
  await two.stop();
  await one.prompt({ query: "second" });
  const [scope, inbox] = [hosts[0].storage.scope(["groups", "team"]), ["inbox", `${one.id}.jsonl`]];
  const [letter] = (await scope.read(inbox)).records;
  await scope.append(inbox, [JSON.stringify({ ...JSON.parse(letter), command_id: "unanswered" })]);
  await two.prompt({ query: "third" });
  expect(await story(two)).toEqual(["first", "stopped", "second", "third"]);
});

test("hosts that prompt at once store each message once, in each host's order, and decide on all", async () => {
  const { hosts, chats } = await hosts_with([undefined, undefined, undefined]);
  const queries = (host) => Array.from({ length: 8 }, (_, index) => `${host}-${index}`);
  await Promise.all(chats.flatMap((chat, host) => queries(host).map((query) => chat.prompt({ query }))));
  await Promise.all(chats.map((chat) => chat.idle()));
  const messages = await chats[0].messages();
  const inputs = messages.filter(({ sender_type }) => sender_type === "user");
  for (const host of [0, 1, 2]) {
    expect(texts(inputs).filter((text) => text.startsWith(`${host}-`))).toEqual(queries(host));
  }
  expect(messages.filter(({ reason }) => reason)).toEqual([]);
  const decided = (await chats[1].dispatches()).filter(({ status }) => status === "completed");
  expect(decided.flatMap((each) => each.pending_message_ids).sort()).toEqual(messages.map(({ id }) => id).sort());
  await soon(() => marks(hosts[0].storage)).toEqual([]);
});

/** A process whose member a has answered, and whose member b is stuck in its model, in a tool or on an approval. */
async function running_host(path, stuck_in) {
  const { child } = postgres.run(
    `import { appendFileSync } from "node:fs";
    import { Agent, Group } from "@downcity/agent";
    import { scripted_model } from "@downcity/agent/testing";
    import { Workspace } from "@downcity/workspace";
    const [path, stuck_in] = ${JSON.stringify([path, stuck_in])};
    const never = () => new Promise(() => {});
    const execute = () => (appendFileSync(path + "/runs", "old "), never());
    const work = { description: "Works.", input: { type: "object" }, approval: stuck_in === "approval", execute };
    const members = [
      new Agent({ id: "a", model: scripted_model(() => "old a") }),
      new Agent({ id: "b", model: scripted_model([stuck_in === "model" ? never : { calls: [{ name: "work" }] }]), tools: { work } }),
    ];
    const decide_dispatch = ({ trigger }) => ({ member_ids: trigger === "user" ? ["a", "b"] : [] });
    const group = new Group({ id: "team", members, storage, dispatch_strategy: { decide_dispatch } });
    const chat = await group.sessions.create({ id: "chat", workspace: new Workspace({ id: "w", path, storage }) });
    chat.subscribe(({ message }) => message && appendFileSync(path + "/heard", message.text + ","));
    setInterval(() => {}, 1000);
    await chat.prompt({ query: "go" });
    await chat.idle();
    appendFileSync(path + "/heard", "idle");`,
    { lease_ms: 3000, local_root: new_workspace().path },
  );
  const storage = postgres.open();
  const log = async (id) => String((await storage.scope(["groups", "team", "members", id]).read(KEY))?.records);
  await soon(() => log("a")).toContain("turn_finish");
  await soon(() => log("b")).toContain(stuck_in === "approval" ? '"approval"' : "turn_start");
  if (stuck_in === "tool") await soon(() => read(path, "runs")).toBe("old ");
  return child;
}

const KEY = ["sessions", "chat.jsonl"];
const read = (path, name) => readFileSync(join(path, name), "utf8");

/** A host in this process that has opened no session. */
function second_host(path, options = {}) {
  const storage = postgres.open();
  const runs = [];
  const work = action(() => runs.push("new"));
  const members = ["a", "b"].map((id) => member(id, () => `new ${id}`, { tools: { work }, ...options }));
  return { storage, runs, members, workspace: new_workspace({ path }), ...new_group({ members, storage }) };
}

test.each(["model", "tool"])(
  "after a SIGKILL in a %s, another host carries on with nobody asking",
  async (stuck_in) => {
    const { path } = new_workspace();
    const child = await running_host(path, stuck_in);
    const { group, inputs, members, runs, storage, workspace } = second_host(path);
    await members[1].enter(workspace);
    child.kill("SIGKILL");
    await soon(() => marks(storage)).toEqual([]);
    expect(inputs.map(({ pending_messages }) => texts(pending_messages))).toEqual([["go"], ["old a", "new b"]]);
    expect([runs, members[0].model.requests]).toEqual([[], []]);
    expect(await story(await group.sessions.get("chat", { workspace }))).toEqual(["go", "old a", "new b"]);
  },
);

test("input that a killed host acknowledged, and commands that it never read, are carried out by their sender", async () => {
  const { path } = new_workspace();
  const child = await running_host(path, "approval");
  // Members that run no jobs leave out the sweep, so only the waiting commands can lead to the takeover.
  const { group, inputs, runs, workspace } = second_host(path, { run_jobs: false });
  const chat = await group.sessions.get("chat", { workspace });
  await chat.prompt({ query: "acknowledged" });
  const [{ approval_id }] = await chat.approvals();
  child.kill("SIGSTOP");
  const sent = Promise.all([chat.prompt({ query: "unread" }), chat.respond({ approval_id, approved: true })]);
  await chat.messages();
  child.kill("SIGKILL");
  await sent;
  await chat.idle();
  expect(texts(inputs[0].pending_messages)).toEqual(["go", "acknowledged", "unread"]);
  expect(await story(chat)).toEqual(["go", "acknowledged", "unread", "old a", "new a", "new b", "new b"]);
  expect(runs).toEqual(["new"]);
});

test("a host that was paused past its lease writes nothing more, and hears what the other did", async () => {
  const { path } = new_workspace();
  const child = await running_host(path, "model");
  const { group, workspace } = second_host(path);
  const chat = await group.sessions.get("chat", { workspace });
  child.kill("SIGSTOP");
  await chat.idle();
  child.kill("SIGCONT");
  await soon(() => read(path, "heard")).toBe("go,old a,new b,idle");
  expect(await story(chat)).toEqual(["go", "old a", "new b"]);
});

test("a round goes on through a restart of the database", async () => {
  const held = gate();
  const { chats } = await hosts_with([() => held.pass("done"), () => held.pass("done")]);
  await chats[0].prompt({ query: "go" });
  const waits = Promise.all(chats.map((chat) => chat.idle()));
  await held.reached;
  await postgres.server.restart("immediate");
  held.open();
  await waits;
  expect(await story(chats[1])).toEqual(["go", "done"]);
});
