import { expect, test } from "vitest";
import { action, calls, gate, never, plugin, provider_error } from "../../host/test/support/index.ts";
import { briefings, everybody_once, member, new_chat, say, soon, statuses, story, texts, under } from "./support.ts";

test("decides, runs the chosen in parallel, writes the whole round, and decides again until nobody is chosen", async () => {
  const gates = [gate(), gate()];
  const members = [member("a", () => gates[0].pass("from a")), member("b", () => gates[1].pass("from b")), member("c")];
  const choose = ({ trigger }) => (trigger === "user" ? ["b", "a", "b"] : []);
  const { chat, inputs, events } = await new_chat({ members, choose, name: "Team", instruction: "Ship." });
  const sent = await chat.prompt({ query: "hello" });
  await Promise.all(gates.map(({ reached }) => reached));
  gates[1].open();
  await soon(() => chat.active_turns().map(({ agent_id }) => agent_id)).toEqual(["a"]);
  expect(await story(chat)).toEqual(["hello"]);
  expect(await chat.checkpoint()).toEqual({
    status: "running",
    member_ids: ["b", "a"],
    pending_message_ids: [sent.id],
  });
  gates[0].open();
  await chat.idle();

  const messages = await chat.messages();
  const dispatches = await chat.dispatches();
  expect(messages).toMatchObject([
    { id: sent.id, sender_type: "user", sender_id: "user", text: "hello" },
    { sender_type: "agent", sender_id: "a", text: "from a", dispatch_id: dispatches[0].id },
    { sender_type: "agent", sender_id: "b", text: "from b" },
  ]);
  expect(dispatches).toMatchObject([
    { status: "completed", trigger: "user", member_ids: ["b", "a"], after_message_id: sent.id },
    { status: "completed", trigger: "auto", member_ids: [], after_message_id: messages[2].id },
  ]);
  expect(inputs[0]).toEqual({
    group: { id: "team", name: "Team", instruction: "Ship." },
    trigger: "user",
    members: ["a", "b", "c"].map((id) => ({ id, name: id, description: `The ${id}.` })),
    history: [sent],
    pending_messages: [sent],
    abort_signal: expect.any(AbortSignal),
  });
  expect(inputs[1]).toMatchObject({ trigger: "auto", history: messages, pending_messages: messages.slice(1) });
  expect(members[2].model.requests).toEqual([]);
  expect(
    events
      .filter(({ type }) => type !== "member")
      .map(({ type, status }) => status ?? type)
      .join(" "),
  ).toBe("message deciding dispatch running message message deciding dispatch idle");
});

test("input during execution is stored at once, interrupts nobody, and is the next round's request", async () => {
  const working = gate();
  const a = member("a", [() => working.pass("first done"), "second done"]);
  const b = member("b");
  const { chat, inputs } = await new_chat({ members: [a, b] });
  await chat.prompt({ query: "first" });
  await working.reached;
  const second = await chat.prompt({ query: "second" });
  expect(await story(chat)).toEqual(["first", "second"]);
  expect((await chat.checkpoint()).pending_message_ids).toContain(second.id);
  expect(a.model.requests[0].abortSignal.aborted).toBe(false);
  working.open();
  await chat.idle();

  expect(inputs[1].trigger).toBe("user");
  expect(texts(inputs[1].pending_messages)).toEqual(["second", "first done", "b 1"]);
  expect(texts(under("Latest user request", briefings(a)[1]))).toEqual(["second"]);
  expect(texts(under("Messages new to you", briefings(a)[1]))).toEqual(["b 1"]);
});

test.each(["resolves", "rejects"])("input aborts a decision, which starts nobody when it %s late", async (ending) => {
  const late = gate();
  const choose = async (input, index) => {
    if (index > 0) return input.trigger === "user" ? ["b"] : [];
    await late.pass();
    if (ending === "rejects") throw new Error("late");
    return ["a"];
  };
  const { chat, inputs, members } = await new_chat({ choose });
  await chat.prompt({ query: "one" });
  await late.reached;
  await say(chat, "two");
  expect(inputs[0].abort_signal.aborted).toBe(true);
  expect(texts(inputs[1].pending_messages)).toEqual(["one", "two"]);
  late.open();
  await say(chat, "three");
  expect(members[0].model.requests).toEqual([]);
  expect(await story(chat)).toEqual(["one", "two", "b 1", "three", "b 2"]);
  const [stale] = await chat.dispatches();
  expect(stale).toMatchObject({ status: "superseded", member_ids: [] });
  expect(stale.error).toBeUndefined();
});

test("a member's failure, a missing model included, is recorded and the others go on", async () => {
  const members = [
    member("a", [{ error: provider_error(401, "no key") }]),
    member("b", [], { model: undefined }),
    member("c"),
    member("d", [{ text: "half a", finish_reason: "length" }]),
  ];
  const { chat, inputs } = await new_chat({ members });
  await say(chat, "go");
  expect((await chat.messages()).slice(1)).toMatchObject([
    { sender_type: "system", reason: "member_failed", agent_id: "a", text: expect.stringContaining("no key") },
    { sender_type: "system", reason: "member_failed", agent_id: "b", error: { code: "MODEL_MISSING" } },
    { sender_id: "c", text: "c 1" },
    { sender_id: "d", text: "half a" },
    { reason: "member_failed", agent_id: "d" },
  ]);
  expect(texts(inputs[1].pending_messages)).toEqual(["c 1", "half a"]);
});

test.each([
  ["an unknown id", () => ["a", "ghost"], "INVALID_DECISION", /"ghost".*a, b/],
  ["no list", () => "a", "INVALID_DECISION", /member_ids/],
  ["a throw", () => Promise.reject(new Error("down")), "DISPATCH_FAILED", /down/],
  ["silence", never, "DISPATCH_TIMEOUT", /decision_timeout_ms/],
])("%s fails the dispatch, starts nobody, and the next prompt works", async (_name, first, code, message) => {
  const choose = (input, index) => (index === 0 ? first() : everybody_once(input));
  const { chat, members } = await new_chat({ choose, decision_timeout_ms: 50 });
  await say(chat, "one");
  expect(await chat.dispatches()).toMatchObject([
    { status: "failed", member_ids: [], error: { code, message: expect.stringMatching(message) } },
  ]);
  await say(chat, "two");
  expect(await story(chat)).toEqual(["one", "dispatch_failed", "two", "a 1", "b 1"]);
  expect(under("Messages new to you", briefings(members[0])[0])[0].text).toBe("one");
});

test("stop() cancels a decision that ignores its signal, and a prompt right after it is answered", async () => {
  const deciding = gate();
  const choose = (input, index) => (index === 0 ? deciding.pass() : everybody_once(input));
  const { chat, inputs } = await new_chat({ choose });
  await chat.prompt({ query: "one" });
  await deciding.reached;
  await Promise.all([chat.stop(), say(chat, "two")]);
  expect(inputs[0].abort_signal.aborted).toBe(true);
  expect(texts(inputs[1].pending_messages)).toEqual(["two"]);
  expect(await statuses(chat)).toEqual(["stopped", "completed", "completed"]);
  await chat.stop();
  expect(await story(chat)).toEqual(["one", "stopped", "two", "a 1", "b 1"]);
});

test("stop() ends members whose model, tool or set-up ignores it, and keeps the replies that were finished", async () => {
  const [model, tool, entering] = [gate(), gate(), gate()];
  const members = [
    member("a", [() => model.pass("too late"), "again"]),
    member("b", [calls("hang"), "again"], { tools: { hang: action(() => tool.pass()) } }),
    member("c"),
    member("d", undefined, { plugins: [plugin("slow", { enter_workspace: () => entering.pass() })] }),
  ];
  const { chat, events } = await new_chat({ members });
  await chat.prompt({ query: "go" });
  await Promise.all([model.reached, tool.reached, entering.reached]);
  await soon(() => events.some(({ event }) => event?.type === "turn_finish")).toBe(true);
  await chat.stop();
  expect(await chat.checkpoint()).toEqual({ status: "idle", member_ids: [], pending_message_ids: [] });
  expect(chat.active_turns()).toEqual([]);
  for (const held of [model, tool, entering]) held.open();
  await say(chat, "more");
  expect(await story(chat)).toEqual(["go", "c 1", "stopped", "more", "again", "again", "c 2", "d 1"]);
});

test("a relay ends at max_rounds and says so, and new input starts the count again", async () => {
  const { chat } = await new_chat({ choose: () => ["a"], max_rounds: 2 });
  await say(chat, "one");
  await say(chat, "two");
  expect(await story(chat)).toEqual(["one", "a 1", "a 2", "max_rounds", "two", "a 3", "a 4", "max_rounds"]);
  expect((await chat.messages()).at(-1).text).toMatch(/limit of 2 rounds/);
  expect((await chat.dispatches()).at(-1)).toMatchObject({ status: "limited", member_ids: [] });
});

test("max_rounds is 32 by default, and a relay that ends by itself at the limit needs no notice", async () => {
  const endless = await new_chat({ choose: () => ["a"] });
  await say(endless.chat, "go");
  expect(endless.members[0].model.requests).toHaveLength(32);
  const { chat } = await new_chat({ max_rounds: 1 });
  await say(chat, "go");
  expect(await story(chat)).toEqual(["go", "a 1", "b 1"]);
});

test("members who thank each other for ever are stopped, but may repeat themselves to the user", async () => {
  const thanks = (_request, index) => (index % 2 ? "thanks, 谢谢。" : "Thanks,  谢谢!");
  const choose = ({ pending_messages }) => [pending_messages.at(-1).sender_id === "a" ? "b" : "a"];
  const { chat } = await new_chat({ members: [member("a", thanks), member("b", thanks)], choose });
  await say(chat, "hi");
  await say(chat, "hi");
  const senders = (await chat.messages()).map(({ reason, sender_id }) => reason ?? sender_id);
  expect(senders.join(" ")).toBe("user a b a repeated_content user a b a repeated_content");
});

test("a blank reply is no message and triggers nobody", async () => {
  const { chat, inputs } = await new_chat({
    members: [member("a", [""]), member("b", [" \n"])],
    choose: () => ["a", "b"],
  });
  await say(chat, "hello");
  expect(await story(chat)).toEqual(["hello"]);
  expect(inputs).toHaveLength(1);
});

test("a relay with no limit can still be stopped from a timer", async () => {
  const { chat } = await new_chat({ choose: () => ["a"], max_rounds: Infinity });
  await chat.prompt({ query: "go" });
  setTimeout(() => chat.stop(), 20);
  await chat.idle();
  expect((await story(chat)).at(-1)).toBe("stopped");
});

test("a prompt with an id is stored once, and bad or surplus prompts are refused", async () => {
  const { chat } = await new_chat({ choose: never, max_pending_messages: 2, max_prompt_bytes: 10 });
  const [first, again] = await Promise.all([1, 2].map(() => chat.prompt({ id: "m", query: "Try." })));
  expect(again).toBe(first);
  await expect(chat.prompt({ id: "m", query: "Other." })).rejects.toMatchObject({ code: "PROMPT_CONFLICT" });
  for (const bad of [undefined, { query: " " }, { query: 1 }, { query: "x", output: {} }]) {
    await expect(chat.prompt(bad)).rejects.toMatchObject({ code: "INVALID_OPTION" });
  }
  await expect(chat.prompt({ query: "x".repeat(11) })).rejects.toMatchObject({ code: "PROMPT_TOO_LARGE" });
  await chat.prompt({ query: "two" });
  await expect(chat.prompt({ query: "three" })).rejects.toMatchObject({ code: "GROUP_BUSY" });
  expect(await story(chat)).toEqual(["Try.", "two"]);
});

test("a listener that throws is logged and harms nobody, and one that unsubscribes hears no more", async () => {
  const logged = [];
  const { chat } = await new_chat({ on_log: ({ message }) => logged.push(message) });
  const heard = [];
  const unsubscribe = chat.subscribe((event) => {
    heard.push(event);
    unsubscribe();
    throw new Error("mine");
  });
  await say(chat, "go");
  expect(await story(chat)).toEqual(["go", "a 1", "b 1"]);
  expect(heard).toMatchObject([{ type: "message", session_id: chat.id }]);
  expect(logged).toEqual([expect.stringContaining("mine")]);
});
