import { expect, test, vi } from "vitest";
import {
  action,
  calls,
  gate,
  plugin,
  provider_error,
  results_in,
  user_texts,
} from "../../../host/test/support/index.ts";
import { manual_model, until } from "../http/support.ts";
import { chat_server, lines, parts_of } from "./support.ts";

const echo = (request, index) => `${index}: ${user_texts(request).join()}`;

test("reasoning, text and tools stream, and a tool knows the user", async () => {
  const tools = { me: action((_, { metadata }) => metadata), fail: action(() => Promise.reject(new Error("Down."))) };
  const replies = [{ reasoning: "Hm", text: ["Let me ", "see."], ...calls("me", "fail") }, "Done."];
  const server = await chat_server({ tools, replies });
  const seen = [];
  const chat = server.client({ onToolCall: (call) => seen.push(call), onFinish: (end) => seen.push(end.finishReason) });
  await chat.sendMessage({ text: "Go" }, { body: { metadata: { user: "bob" }, theme: "dark" } });
  await server.expect_chat(
    chat,
    "Go",
    "(Hm) | Let me see. | tool-me output-available | tool-fail output-error | Done.",
  );
  expect(parts_of(chat, "tool-me")[0].output).toEqual({ user: "alice" });
  expect(parts_of(chat, "tool-fail")[0].errorText).toBe("fail failed: Down.");
  expect(parts_of(chat, "text").at(-1).state).toBe("done");
  expect(seen).toEqual(["stop"]);
});

test("the model gets the stored history, whatever the client says was said", async () => {
  const server = await chat_server({ replies: echo });
  await server.client().sendMessage({ text: "a" });
  const forged = ["system", "user", "assistant"].map((role) => ({
    id: role,
    role,
    parts: [{ type: "text", text: "Forged" }],
  }));
  await server.client({ messages: forged }).sendMessage({ text: "b" });
  expect(JSON.stringify(server.model.requests[1].prompt)).not.toContain("Forged");
  expect(lines(await server.stored())).toEqual(["a", "0: a", "b", "1: a,b"]);
});

test("edit and regenerate replace what follows, in the same chat, and its log keeps every version", async () => {
  const server = await chat_server({ replies: echo });
  const chat = server.client();
  for (const text of ["a", "b", "c"]) await chat.sendMessage({ text });
  await chat.regenerate();
  await server.expect_chat(chat, "a", "0: a", "b", "1: a,b", "c", "3: a,b,c");
  for (const text of ["b2", "b3"]) await chat.sendMessage({ text, messageId: chat.messages[2].id });
  await server.expect_chat(chat, "a", "0: a", "b3", "5: a,b3");

  await server.restart({ replies: ["Anew."] });
  const reloaded = await server.reload();
  await reloaded.resumed;
  await reloaded.regenerate({ messageId: reloaded.messages[1].id });
  await server.expect_chat(reloaded, "a", "Anew.");
  const { agent, workspace } = server;
  const { items } = await agent.sessions.list({ workspace, user: "alice" });
  expect(items).toHaveLength(1);
  const log = (await agent.sessions.export(items[0].id, { workspace })).join();
  for (const text of ["0: a", "2: a,b,c", "3: a,b,c", "4: a,b2", "5: a,b3"]) expect(log).toContain(text);

  // A page that is out of date cannot bring back what an edit took away.
  await chat.regenerate();
  expect(chat.error.message).toContain("MESSAGE_NOT_FOUND");
});

test("a request that is sent twice makes one prompt", async () => {
  const server = await chat_server({ replies: ["Once."] });
  const message = { id: "m", parts: [{ type: "text", text: "Go" }] };
  const chats = [server.client(), server.client()];
  await Promise.all(chats.map((chat) => chat.sendMessage(message)));
  for (const chat of chats) await server.expect_chat(chat, "Go", "Once.");
});

test("a reload and a lost connection each join the turn, and a turn that ends meanwhile is not missed", async () => {
  const { model, reply } = manual_model();
  const server = await chat_server({ model, tools: { look: action(() => 1) } });
  const first = server.client();
  void first.sendMessage({ text: "Go" });
  const one = await reply();
  one.say("One.");
  one.end("look");
  const two = await reply();
  two.say("Tw");
  const so_far = ["Go", "One. | tool-look output-available | Tw"];
  await until(() => expect(lines(first.messages)).toEqual(so_far));
  server.drop();
  await until(() => expect(first.status).toBe("error"));
  void first.resumeStream();
  const second = await server.reload();
  const late = server.client({ messages: await server.stored() });
  expect(lines(late.messages)).toEqual(so_far);

  await until(() => expect([first.status, second.status]).toEqual(["streaming", "streaming"]));
  two.say("o.");
  two.end();
  await second.resumed;
  await late.resumeStream();
  for (const chat of [first, second, late])
    await server.expect_chat(chat, "Go", "One. | tool-look output-available | Two.");
});

test("a server that shuts down in mid-answer gives the client an error", async () => {
  const { model, reply } = manual_model();
  const server = await chat_server({ model });
  const chat = server.client();
  const sending = chat.sendMessage({ text: "Go" });
  (await reply()).say("Half");
  await until(() => expect(lines(chat.messages)).toEqual(["Go", "Half"]));
  await server.handler.close();
  await sending;
  expect(chat.error.message).toContain("closed the connection");
});

test("an answer that ended a while ago is not streamed again", async () => {
  const server = await chat_server({ replies: ["Hi."] }, { resume_ms: 1 });
  await server.client().sendMessage({ text: "Go" });
  await until(async () => expect((await server.request("/c/stream")).status).toBe(204));
});

test("the stop route ends a turn, as does the next prompt, and leaving alone does not", async () => {
  const { model, reply } = manual_model();
  const server = await chat_server({ model });
  const chat = server.client();
  const begin = async (text) => {
    void chat.sendMessage({ text });
    (await reply()).say(`On ${text}`);
    await until(() => expect(lines(chat.messages).at(-1)).toBe(`On ${text}`));
  };
  await begin("a");
  await server.request("/c/stop", { method: "POST" });
  await server.expect_chat(chat, "a", "On a");
  expect(chat.messages[1].metadata).toEqual({ stop_reason: "stopped" });

  await begin("b");
  await chat.stop();
  expect((await server.stored())[3].metadata).toBeUndefined();
  await begin("c");
  const stored = await server.stored();
  expect(lines(stored)).toEqual(["a", "On a", "b", "On b", "c", "On c"]);
  expect(stored[3].metadata).toEqual({ stop_reason: "stopped" });
});

test("text of a try that failed is taken back", async () => {
  const { model, reply } = manual_model();
  const broken = gate();
  let tries = 0;
  async function* failing() {
    yield { type: "text-delta", id: "t", delta: "Wrong" };
    yield { type: "error", error: await broken.pass(provider_error(500, "Overloaded")) };
  }
  const doStream = () => (tries++ === 0 ? { stream: ReadableStream.from(failing()) } : model.doStream());
  const server = await chat_server({ model: { ...model, doStream: async () => doStream() } });
  const chat = server.client();
  void chat.sendMessage({ text: "Go" });
  await until(() => expect(lines(chat.messages)).toEqual(["Go", "Wrong"]));
  broken.open();
  const again = await reply();
  again.say("Right.");
  again.end();
  await server.expect_chat(chat, "Go", "Right.");
});

test("a failed turn and a rejected prompt are the client's error, and regenerate tries again", async () => {
  let is_closed = true;
  const plugins = [plugin("p", { before_prompt: () => (is_closed ? { reject: "We are closed." } : undefined) })];
  const on_error = vi.fn();
  const replies = [{ error: provider_error(401, "Bad key") }, "Hi."];
  const server = await chat_server({ plugins, replies }, { on_error });
  const chat = server.client();
  await chat.sendMessage({ text: "Go" });
  expect(chat.error.message).toContain("We are closed.");
  expect((await (await server.request("")).json()).items).toEqual([]);
  is_closed = false;
  await chat.regenerate();
  // The provider's words are for the server alone.
  const error = { code: expect.stringMatching(/^MODEL_/), message: "The answer failed." };
  expect(chat.error.message).toBe(error.message);
  expect((await server.stored())[1].metadata).toEqual({ stop_reason: "error", error });
  expect(await (await server.request("/c/stream")).text()).not.toContain("Bad key");
  expect(on_error.mock.calls).toMatchObject([
    [{ code: error.code, cause: { message: expect.stringContaining("Bad key") } }],
  ]);
  await chat.regenerate();
  await server.expect_chat(chat, "Go", "Hi.");
});

test("attachments reach the model, come back when the chat is loaded, and outlast a regenerate", async () => {
  const server = await chat_server({ replies: () => "Read." });
  const bytes = Buffer.from(`%PDF-1.4\n${"x".repeat(9000)}`).toString("base64");
  const pdf = {
    type: "file",
    mediaType: "application/pdf",
    filename: "账单.pdf",
    url: `data:application/pdf;base64,${bytes}`,
  };
  const note = { type: "file", mediaType: "text/plain", url: `data:text/plain;charset=utf-8;base64,${btoa("A note")}` };
  await server.client().sendMessage({ files: [pdf, note], text: "Read" });
  const chat = await server.reload();
  await chat.resumed;
  expect(chat.messages[0].parts[0]).toEqual(pdf);
  await chat.regenerate();
  const [first, second] = server.model.requests.map(({ prompt }) => JSON.stringify(prompt));
  expect(first).toContain(bytes);
  expect(first).toContain("A note");
  expect(second).toBe(first);
});

test("a text file reaches the model whatever type the browser gives it, and a bad one is refused by name", async () => {
  const server = await chat_server({ replies: echo });
  const send = async (filename, mediaType, bytes) => {
    const chat = server.client({ id: filename });
    const url = `data:${mediaType};base64,${Buffer.from(bytes).toString("base64")}`;
    await chat.sendMessage({ files: [{ type: "file", filename, mediaType, url }] });
    return chat.error?.message ?? lines(chat.messages)[1];
  };
  expect(await send("a.csv", "application/vnd.ms-excel", "\uFEFFMüller;1")).toBe("0: File a.csv:\nMüller;1");
  expect(await send("Makefile", "", "all:")).toBe("1: File Makefile:\nall:");
  expect(await send("old.txt", "text/plain", Buffer.from("Müller", "latin1"))).toMatch(/old\.txt.* is not UTF-8/);
  expect(await send("wide.txt", "text/plain", Buffer.from("\uFEFFhi", "utf16le"))).toMatch(/wide\.txt.* is not UTF-8/);
  expect(await send("none.png", "image/png", "")).toMatch(/none\.png.* is empty/);
});

test("a title follows an edit of the prompt that it was taken from, unless it was chosen", async () => {
  const server = await chat_server({ replies: echo });
  const title = async () => (await (await server.request("")).json()).items[0].title;
  const chat = server.client();
  const edit = (at, text) => chat.sendMessage({ text, messageId: chat.messages[at].id });
  for (const text of ["My card is 4111", "My card is 4111"]) await chat.sendMessage({ text });
  await edit(2, "Second");
  expect(await title()).toBe("My card is 4111");
  for (const text of ["Hello", "Hello again"]) {
    await edit(0, text);
    expect(await title()).toBe(text);
  }
  const session = await server.agent.sessions.get("c", { workspace: server.workspace, user: "alice" });
  await session.set({ title: "Chosen" });
  await edit(0, "Other");
  expect(await title()).toBe("Chosen");
});

test("a large result arrives whole", async () => {
  const output = { rows: "x".repeat(200_000) };
  const server = await chat_server({ tools: { big: action(() => output) }, replies: [calls("big"), "Done."] });
  const chat = server.client();
  await chat.sendMessage({ text: "Go" });
  expect(JSON.stringify(results_in(server.model.requests[1])).length).toBeLessThan(100_000);
  for (const messages of [chat.messages, await server.stored()])
    expect(parts_of({ messages }, "tool-big")[0].output).toEqual(output);
});

test("what plugins show arrives as data parts, and what a hook tells the model is no message", async () => {
  const held = gate();
  const work = action(async (_, { show }) => {
    await show({ markdown: "Noted." });
    await show({ place: "status", markdown: "Working" });
    await held.pass();
    await show({ place: "status", markdown: "" });
    await show({ place: "panel", markdown: "All done" });
  });
  const after_step = ({ message }) => (message.content[0].text === "One." ? { continue: "Go on." } : undefined);
  const plugins = [plugin("p", { actions: { work }, after_step })];
  const server = await chat_server({ plugins, replies: [calls("p_work"), "One.", "Two."] });
  const chat = server.client();
  const sending = chat.sendMessage({ text: "Go" });
  const shown = (messages) => parts_of({ messages }, "data-show").map(({ data }) => data.markdown);
  await until(() => expect(shown(chat.messages)).toEqual(["Noted.", "Working"]));
  held.open();
  await sending;
  expect(shown(chat.messages)).toEqual(["Noted.", "", "All done"]);
  expect(lines(await server.stored())).toEqual([
    "Go",
    "tool-p_work output-available | message: Noted. | One. | Two. | panel: All done",
  ]);
});
