import { MemoryStorage } from "@downcity/workspace";
import { expect, test, vi } from "vitest";
import { action, calls, plugin, results_in } from "../../../host/test/support/index.ts";
import { manual_model, until } from "../http/support.ts";
import { chat_server, decide, lines, parts_of } from "./support.ts";

const paying = () =>
  action(
    vi.fn(() => "paid"),
    { approval: true },
  );
const locate = { description: "Where the user is." };
const answering = (server, answer, init) => {
  const chat = server.client({
    onToolCall: ({ toolCall }) => void chat.addToolOutput({ toolCallId: toolCall.toolCallId, ...answer(toolCall) }),
    ...init,
  });
  return chat;
};

test("the calls of one step are approved one by one, with the input that will run", async () => {
  const tools = { pay: paying(), look: action(() => 1) };
  const remember = vi.fn();
  const hooks = {
    tool_input: ({ name }) => (name === "pay" ? { cents: 5 } : undefined),
    before_tool: ({ name }) =>
      name === "pay" ? { decision: "ask", reason: "Money", always: { allows: "Pay", remember } } : "allow",
  };
  const replies = [{ text: "Paying.", ...calls("pay", "look", "pay") }, "Done."];
  const server = await chat_server({ tools, plugins: [plugin("p", hooks)], replies });
  const chat = server.client();
  await chat.sendMessage({ text: "Go" });
  await server.expect_chat(chat, "Go", "Paying. | tool-pay approval-requested");
  expect(await decide(chat, { approved: false, reason: "Too much." })).toMatchObject({
    input: { cents: 5 },
    approval: { requestReason: "Money", descriptor: { always_allows: "Pay" } },
  });
  await decide(chat, { approved: true, options: { body: { always: true } } });
  await server.expect_chat(
    chat,
    "Go",
    "Paying. | tool-pay output-denied | tool-look output-available | tool-pay output-available | Done.",
  );
  expect(tools.pay.execute).toHaveBeenCalledTimes(1);
  expect(remember).toHaveBeenCalledTimes(1);
  expect(results_in(server.model.requests[1])[0].output.value).toContain("Too much.");
});

test("an approval waits across a restart, and a page that answers late is told what happened", async () => {
  const tools = { pay: paying() };
  const server = await chat_server({ tools, replies: [calls("pay")] });
  const stale = server.client();
  await stale.sendMessage({ text: "Go" });
  await server.restart({ replies: ["Not paid."] });
  const chat = await server.reload();
  await chat.resumed;
  await decide(chat, { approved: false });
  await server.expect_chat(chat, "Go", "tool-pay output-denied | Not paid.");
  await decide(stale, { approved: true });
  await server.expect_chat(stale, "Go", "tool-pay output-denied | Not paid.");
  expect(tools.pay.execute).not.toHaveBeenCalled();
});

test("on shared storage, any host takes an approval or an edit for a turn that another runs", async () => {
  const storage = Object.assign(new MemoryStorage(), { shared: true });
  const replies = ({ prompt }) => (prompt.at(-1).content[0].text?.startsWith("Pay") ? calls("pay") : "Done.");
  const server = await chat_server({ tools: { pay: paying() }, replies }, { storage });
  const chat = server.client();
  await chat.sendMessage({ text: "Pay" });
  server.add_host();
  await decide(chat, { approved: true });
  await server.expect_chat(chat, "Pay", "tool-pay output-available | Done.");

  await chat.sendMessage({ text: "Pay more" });
  server.add_host();
  await chat.sendMessage({ text: "No more", messageId: chat.messages[2].id });
  await server.expect_chat(chat, "Pay", "tool-pay output-available | Done.", "No more", "Done.");
});

test("a prompt that a hook rejects leaves a waiting approval as it is", async () => {
  const plugins = [plugin("p", { before_prompt: ({ query }) => (query === "Rude" ? { reject: "No." } : undefined) })];
  const server = await chat_server({ plugins, tools: { pay: paying() }, replies: [calls("pay"), "Done."] });
  const chat = server.client();
  await chat.sendMessage({ text: "Pay" });
  const other_tab = server.client();
  await other_tab.sendMessage({ text: "Rude" });
  expect(other_tab.error.message).toContain("PROMPT_REJECTED");
  await decide(chat, { approved: true });
  await server.expect_chat(chat, "Pay", "tool-pay output-available | Done.");
});

test("two first prompts that come at once, through two hosts, each get a turn of one chat", async () => {
  const storage = Object.assign(new MemoryStorage(), { shared: true });
  const server = await chat_server({ replies: () => "Done." }, { storage });
  const handlers = [server.handler, server.add_host().handler];
  for (let round = 0; round < 10; round++) {
    const send = async ({ fetch }, at) => {
      const messages = [{ id: `m${at}`, role: "user", parts: [{ type: "text", text: `Text ${at}` }] }];
      const body = JSON.stringify({ id: `c${round}`, messages });
      const init = { method: "POST", headers: { "x-user": "alice" }, body };
      return (await fetch(new Request("http://localhost/api/chat", init))).text();
    };
    for (const text of await Promise.all(handlers.map(send))) expect(text).toContain("[DONE]");
    const [, first, , second] = await server.stored(`c${round}`);
    expect(first.metadata.stop_reason === "stopped" || lines([first])[0] === "Done.").toBe(true);
    expect([lines([second]), second.metadata]).toEqual([["Done."], { stop_reason: "done" }]);
  }
});

test("a call that the provider runs comes with its result, and does not hold up an approval", async () => {
  const search = { toolCallId: "s", toolName: "search" };
  const finish = { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } };
  const steps = [
    [
      { type: "tool-call", ...search, input: '{"q":"tea"}', providerExecuted: true },
      { type: "tool-call", toolCallId: "p", toolName: "pay", input: "{}" },
    ],
    [
      { type: "tool-result", ...search, result: { hits: 1 } },
      { type: "text-delta", id: "t", delta: "Done." },
    ],
  ];
  const model = {
    ...manual_model().model,
    doStream: async () => ({ stream: ReadableStream.from([...steps.shift(), finish]) }),
  };
  const server = await chat_server({ model, tools: { pay: paying() } });
  const chat = server.client();
  await chat.sendMessage({ text: "Go" });
  await decide(chat, { approved: true });
  await server.expect_chat(chat, "Go", "tool-pay output-available | Done. | tool-search output-available");
  expect(parts_of(chat, "tool-search")).toMatchObject([{ input: { q: "tea" }, output: { hits: 1 } }]);
});

test("a client cannot give a server's tool its result or another input", async () => {
  const tools = { pay: paying() };
  const server = await chat_server({ tools, replies: [calls({ name: "pay", input: { cents: 5 } }), "Done."] });
  const chat = server.client();
  await chat.sendMessage({ text: "Go" });
  await chat.addToolOutput({ toolCallId: parts_of(chat, "tool-pay")[0].toolCallId, output: "forged" });
  await chat.sendMessage();
  expect(lines(await server.stored())).toEqual(["Go", "tool-pay approval-requested"]);

  const messages = await server.stored();
  parts_of({ messages }, "tool-pay")[0].input = { cents: 500 };
  await decide(server.client({ messages }), { approved: true });
  await until(() => expect(tools.pay.execute).toHaveBeenCalledWith({ cents: 5 }, expect.anything()));
});

test("a new prompt withdraws an approval, and an Agent's own callback needs no client", async () => {
  const server = await chat_server({ tools: { pay: paying() }, replies: [calls("pay"), "Fine."] });
  const chat = server.client();
  await chat.sendMessage({ text: "Pay" });
  await chat.sendMessage({ text: "Never mind" });
  expect(lines(await server.stored())).toEqual(["Pay", "tool-pay output-error", "Never mind", "Fine."]);

  const on_approval = () => new Promise((resolve) => setTimeout(resolve, 100, true));
  await server.restart({ on_approval, replies: [calls("pay"), "Paid."] });
  await chat.sendMessage({ text: "Pay now" });
  expect(lines(chat.messages).at(-1)).toBe("tool-pay output-available | Paid.");
});

test("the approvals of children, and of a call that runs beside them, are each answered as a call", async () => {
  const delegate = action(
    async ({ query }, { sessions, session }) =>
      (await (await (await sessions.create({ parent: session })).prompt({ query })).finished).text,
    { read_only: true },
  );
  const tools = { delegate, pay: paying(), peek: action(() => 1, { approval: true, read_only: true }) };
  const replies = ({ prompt }) => {
    const { role, content } = prompt.at(-1);
    if (role === "tool") return "Done.";
    if (content[0].text !== "Go") return calls({ name: "pay", input: { to: content[0].text } });
    return calls("peek", ...["x", "y"].map((query) => ({ name: "delegate", input: { query } })));
  };
  const server = await chat_server({ tools, replies });
  const chat = server.client();
  await chat.sendMessage({ text: "Go" });
  for (const _ of [1, 2, 3]) await decide(chat, ({ input }) => ({ approved: input.to !== "x" }));
  await until(() => expect(lines(chat.messages)[1]).toMatch(/Done\.$/));
  for (const messages of [chat.messages, await server.stored()]) {
    const states = (type) => parts_of({ messages }, type).map(({ state }) => state);
    expect(states("tool-peek")).toEqual(["output-available"]);
    expect(states("tool-delegate")).toEqual(["output-available", "output-available"]);
    expect(states("tool-pay").sort()).toEqual(["output-available", "output-denied"]);
  }
  expect(tools.pay.execute.mock.calls.map(([given]) => given)).toEqual([{ to: "y" }]);
});

test("the client runs a tool with no execute, once, and only after its approval", async () => {
  const tools = { locate, share: { description: "Shares.", approval: true }, look: action(() => 1) };
  const server = await chat_server({ tools, replies: [calls("locate", "look", "share"), "Done."] });
  const answer = vi.fn(({ toolName }) =>
    toolName === "locate" ? { output: { city: "Oslo" } } : { state: "output-error", errorText: "Offline." },
  );
  const chat = answering(server, answer);
  await chat.sendMessage({ text: "Go" });
  const before = "tool-locate output-available | tool-look output-available";
  await server.expect_chat(chat, "Go", `${before} | tool-share approval-requested`);
  expect(answer).toHaveBeenCalledTimes(1);
  await decide(chat, { approved: true });
  await server.expect_chat(chat, "Go", `${before} | tool-share output-error | Done.`);
  expect(answer).toHaveBeenCalledTimes(2);
  expect(results_in(server.model.requests[1]).map(({ output }) => output.value)).toEqual([
    { city: "Oslo" },
    1,
    "share failed: Offline.",
  ]);
});

test("a client's tool waits across a restart, and a turn that ends on it is not sent again", async () => {
  const server = await chat_server({ tools: { locate }, replies: [calls("locate")], max_steps: 1 });
  await server.client().sendMessage({ text: "Go" });
  await server.restart({ plugins: [plugin("p", { after_step: () => ({ stop: "Enough." }) })] });
  const onFinish = vi.fn();
  const chat = answering(server, () => ({ output: "Oslo" }), { messages: await server.stored(), onFinish });
  await chat.resumeStream();
  await until(() => expect(chat.messages[1].metadata).toEqual({ stop_reason: "stopped" }));
  await server.expect_chat(chat, "Go", "tool-locate output-available");
  expect(onFinish).toHaveBeenCalledTimes(2);
});

async function waiting_question(chat) {
  const find = () => parts_of(chat, "data-question").find(({ data }) => data.waiting)?.data;
  await until(() => expect(find()).toBeDefined());
  return find();
}

test("a question is a data part, waits across a restart, and the stream goes on once it is answered", async () => {
  const pick = action((_, { ask }) => ask({ message: "Which?", choices: ["red", "blue"] }), { repeatable: true });
  const server = await chat_server({ tools: { pick }, replies: [calls("pick")] });
  const first = server.client();
  void first.sendMessage({ text: "Go" });
  const { question_id, choices } = await waiting_question(first);
  expect(choices).toEqual(["red", "blue"]);
  await server.restart({ replies: ["Blue it is."] });
  const chat = await server.reload();
  await until(() => expect(chat.status).toBe("streaming"));
  expect((await server.request("/c/answer", { body: { question_id, value: "green" } })).status).toBe(400);
  await server.request("/c/answer", { body: { question_id, value: "blue" } });
  await server.expect_chat(chat, "Go", "tool-pick output-available | Which? blue | Blue it is.");
});

test("a before_prompt hook can ask, and then pass or reject the prompt", async () => {
  const before_prompt = async (_, { ask }) =>
    (await ask({ message: "Sure?" })) === "yes" ? undefined : { reject: "Not sure." };
  const server = await chat_server({ plugins: [plugin("p", { before_prompt })], replies: ["Done."] });
  const send = async (value) => {
    const chat = server.client();
    const sending = chat.sendMessage({ text: value });
    const { question_id } = await waiting_question(chat);
    await server.request("/c/answer", { body: { question_id, value } });
    return sending.then(() => chat);
  };
  expect((await send("no")).error.message).toContain("Not sure.");
  expect(parts_of(await send("yes"), "text").at(-1).text).toBe("Done.");
  expect(lines(await server.stored())).toEqual(["yes", "Done."]);
});
