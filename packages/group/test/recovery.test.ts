// @module-tag slow
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { MemoryStorage } from "@downcity/workspace";
import { DowncityError } from "@downcity/workspace/protocol";
import { expect, test } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { action, calls, gate, never } from "../../host/test/support/index.ts";
import {
  briefings,
  everybody_once,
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

const DOOMED = fileURLToPath(new URL("doomed.ts", import.meta.url));
const pending_texts = (inputs) => inputs.map(({ pending_messages }) => texts(pending_messages).join());

// `decided` is what the second process decides on, and `asked` whose model it calls.
test.each([
  { phase: "input", decided: ["go", "new a,new b"], asked: "ab" },
  { phase: "deciding", decided: ["go", "new a,new b"], asked: "ab" },
  { phase: "dispatch", decided: ["go", "new a,new b"], asked: "ab" },
  { phase: "model", decided: ["go", "old a,new b"], asked: "b" },
  { phase: "tool", decided: ["go", "old a,new b"], asked: "b" },
  { phase: "answered", decided: ["go", "old a,old b"], asked: "" },
  { phase: "round", decided: ["old a,old b"], asked: "" },
  { phase: "relay", decided: ["old a,old b"], asked: "" },
  { phase: "more input", decided: ["go,more", "old a,new a,new b,new b"], asked: "abb" },
])("SIGKILL at $phase: pending input is decided again, and no stored reply is repeated", async (expected) => {
  const [root, path] = [temp_folder(), temp_folder({ runs: "" })];
  const child = spawn(process.execPath, [DOOMED, root, path, expected.phase], { stdio: "inherit" });
  expect((await once(child, "exit"))[1]).toBe("SIGKILL");

  const storage = new_storage(root);
  const tools = { work: action(() => expect.unreachable()) };
  const members = ["a", "b"].map((id) => member(id, () => `new ${id}`, { tools }));
  const { group, inputs } = new_group({ members, storage });
  const chat = await group.sessions.get("chat", { workspace: new_workspace({ path, storage }) });
  await soon(() => chat.checkpoint()).toMatchObject({ status: "idle", pending_message_ids: [] });

  expect(pending_texts(inputs)).toEqual(expected.decided);
  expect(members.map(({ id, model }) => id.repeat(model.requests.length)).join("")).toBe(expected.asked);
  const said = expected.phase === "more input" ? "go,more" : "go";
  expect((await story(chat)).join()).toBe(`${said},${expected.decided.at(-1)}`);
  if (expected.phase !== "tool") return;
  expect(readFileSync(join(path, "runs"), "utf8")).toBe("once");
  expect(JSON.stringify(members[1].model.requests[0].prompt)).toContain("outcome is unknown");
});

test("a member's turn that kills each process is failed, and is not begun again", async () => {
  const [root, path] = [temp_folder(), temp_folder()];
  const ends = [];
  while (ends.length < 8 && ends.at(-1) !== 0) {
    const child = spawn(process.execPath, [DOOMED, root, path, "model", ends.length ? "again" : ""], {
      stdio: "inherit",
    });
    const [code, signal] = await once(child, "exit");
    ends.push(signal ?? code);
  }
  expect(ends).toEqual([...Array(5).fill("SIGKILL"), 0]);
  const storage = new_storage(root);
  const { group } = new_group({ members: [member("a"), member("b")], storage });
  const chat = await group.sessions.get("chat", { workspace: new_workspace({ path, storage }) });
  expect(await chat.messages()).toMatchObject([
    { text: "go" },
    { text: "old a" },
    { error: { code: "TURN_ABANDONED" } },
  ]);
});

/** A chat whose Group was disposed while b was at work and a had answered. */
async function interrupted(replies_of_b, options_of_b = {}) {
  const [storage, workspace] = [new_storage(), new_workspace()];
  const members = [member("a"), member("b", replies_of_b, options_of_b)];
  const { group, chat } = await new_chat({ members, storage, workspace });
  await chat.prompt({ query: "go" });
  const idle = chat.idle();
  await soon(() => members.map(({ model }) => model.requests.length)).toEqual([1, 1]);
  await soon(() => chat.active_turns().map(({ agent_id }) => agent_id)).toEqual(["b"]);
  if (options_of_b.tools) await soon(() => chat.approvals()).toHaveLength(1);
  await Promise.all([group.dispose(), idle]);
  const reopen = async (options, resume) => {
    const { group, inputs } = new_group({ members, storage, ...options });
    return { inputs, chat: await group.sessions.get(chat.id, { workspace, resume }) };
  };
  return { members, reopen };
}

test("after dispose() the same messages are decided on again, and the unfinished turn goes on", async () => {
  const { members, reopen } = await interrupted([never, "b again"]);
  const { chat, inputs } = await reopen({}, false);
  const [request] = await chat.messages();
  expect(await chat.checkpoint()).toMatchObject({ pending_message_ids: [request.id] });
  expect(inputs).toEqual([]);
  await chat.idle();
  expect(pending_texts(inputs)).toEqual(["go", "a 1,b again"]);
  expect(await story(chat)).toEqual(["go", "a 1", "b again"]);
  expect(members[0].model.requests).toHaveLength(1);
  expect(briefings(members[1])).toHaveLength(1);
});

test.each([
  ["chooses nobody", () => [], ["go", "a 1", "b 1"]],
  ["fails", (_input, index) => (index ? [] : ["ghost"]), ["go", "dispatch_failed", "a 1", "b 1"]],
])("a stored reply is kept when the second decision %s", async (_name, choose, expected) => {
  const { chat } = await (await interrupted([never, "b 1"])).reopen({ choose });
  await chat.idle();
  expect(await story(chat)).toEqual(expected);
});

test("an interrupted round goes on without a member that was taken out", async () => {
  const { members, reopen } = await interrupted([never]);
  const { chat } = await reopen({ members: [members[0], member("c")] });
  await chat.idle();
  expect(await story(chat)).toEqual(["go", "a 1", "c 1"]);
});

test.each(["asked again", "answered at once", "stopped"])("an approval outlives the Group, and is %s", async (how) => {
  let runs = 0;
  const tools = { deploy: action(() => ++runs, { approval: true }) };
  const { reopen } = await interrupted([calls("deploy"), "deployed"], { tools });
  const { chat } = await reopen({ choose: () => [] }, how === "asked again");
  const asked = new Promise((resolve) => {
    chat.subscribe(({ event }) => event?.type === "approval_request" && resolve(event));
  });
  const { approval_id } = how === "asked again" ? await asked : (await chat.approvals())[0];
  await (how === "stopped" ? chat.stop() : chat.respond({ approval_id, approved: true }));
  await chat.idle();
  expect(await story(chat)).toEqual(["go", "a 1", how === "stopped" ? "stopped" : "deployed"]);
  expect(runs).toBe(how === "stopped" ? 0 : 1);
  expect(await chat.approvals()).toEqual([]);
});

test.each(["after the round", "while the round is open"])(
  "the approval of a member that is taken out and comes back %s is withdrawn",
  async (when) => {
    let runs = 0;
    const tools = { deploy: action(() => ++runs, { approval: true }) };
    const { members, reopen } = await interrupted([calls("deploy"), "b is back"], { tools });
    const before = (await reopen({}, false)).chat;
    const [{ approval_id }] = await before.approvals();
    await before.close();
    const { chat: without, inputs } = await reopen({
      members: [members[0]],
      choose: when === "after the round" ? () => [] : never,
    });
    await (when === "after the round" ? without.idle() : soon(() => inputs).toHaveLength(1));
    await without.close();

    const { chat } = await reopen({}, false);
    expect(await chat.approvals()).toEqual([]);
    if (when === "after the round") await chat.prompt({ query: "again" });
    await chat.idle();
    await expect(chat.respond({ approval_id, approved: true })).rejects.toMatchObject({ code: "APPROVAL_NOT_FOUND" });
    expect([runs, (await story(chat)).at(-1)]).toEqual([0, "b is back"]);
  },
);

test("a listener hears each event of a member once, when its turn is first read and then taken up", async () => {
  const tools = { deploy: action(() => "ok", { approval: true }) };
  const { reopen } = await interrupted([calls("deploy"), "deployed"], { tools });
  const { chat } = await reopen({ choose: () => [] }, false);
  const heard = [];
  chat.subscribe(({ agent_id, event }) => agent_id === "b" && heard.push(event.type));
  await soon(() => heard).toContain("approval_request");
  await chat.respond({ approval_id: (await chat.approvals())[0].approval_id, approved: true });
  await chat.idle();
  expect(heard.join(" ")).toBe(
    "turn_start tool_call approval_request tool_result step_finish text_delta step_finish turn_finish",
  );
});

/** Storage that refuses a group session's next record of one type, at once or later, as a database would. */
function failing_storage(later) {
  const memory = new MemoryStorage();
  const storage = { refuse: undefined, scope: (key) => with_faults(memory.scope(key), key.length === 2) };
  const with_faults = (scope, is_group) => ({
    ...scope,
    async lease(key) {
      const writer = await scope.lease(key);
      const append = (records) => {
        if (!is_group || JSON.parse(records[0]).type !== storage.refuse) return writer.append(records);
        storage.refuse = undefined;
        throw new DowncityError("STORAGE_FULL", "The disk is full.");
      };
      return (
        writer && Object.create(writer, { append: { value: later ? async (records) => append(records) : append } })
      );
    },
  });
  return storage;
}

test.each([false, true].flatMap((later) => ["input", "dispatch", "round"].map((type) => [type, later])))(
  "a failed write of %s (later: %s) is reported, and loses and repeats nothing",
  async (type, later) => {
    const storage = failing_storage(later);
    const deciding = gate();
    const { chat, events, members } = await new_chat({
      storage,
      choose: (input) => deciding.pass(everybody_once(input)),
    });
    storage.refuse = type;
    const first = say(chat, "go");
    setImmediate(deciding.open);
    await expect(first).rejects.toMatchObject({ code: "STORAGE_FULL" });
    await (type === "input" ? say(chat, "go") : chat.idle());
    expect(await story(chat)).toEqual(["go", "a 1", "b 1"]);
    expect(members[0].model.requests).toHaveLength(1);
    expect(events.filter((event) => event.type === "message")).toHaveLength(3);
    if (type !== "input") expect(events.filter((event) => event.type === "error")).toHaveLength(1);
  },
);
