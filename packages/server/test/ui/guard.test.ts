import { create_chat_handler } from "@downcity/agent/ui";
import { expect, test, vi } from "vitest";
import { action, calls, gate, host } from "../../../host/test/support/index.ts";
import { ui_routes } from "../../src/ui/routes.ts";
import { manual_model } from "../http/support.ts";
import { chat_server, lines } from "./support.ts";

const prompt = (id, ...parts) => ({ id, messages: [{ id: "m", role: "user", parts }] });
const HELLO = { type: "text", text: "Hello" };
const listed = async (server, user) => (await (await server.request("", { user })).json()).items.map(({ id }) => id);

test("to a second user a chat does not exist on any route, by either of its ids, and its id is free", async () => {
  const tools = { pay: action(() => "paid", { approval: true }) };
  const server = await chat_server({ tools, replies: [calls("pay"), "Bob's."] });
  await server.client().sendMessage({ text: "Pay" });
  const before = await server.stored();
  const { items } = await server.agent.sessions.list({ workspace: server.workspace, user: "alice" });
  const answer = structuredClone(before[1]);
  answer.parts.at(-1).approval.approved = true;

  for (const route of ui_routes({}, "", "a").filter(({ name }) => name !== "list_chats")) {
    for (const id of ["c", items[0].id]) {
      const body = { send: { id, messages: [answer] }, answer_question: { question_id: "q", value: "x" } }[route.name];
      const send = (user) => server.request(route.path.replace("{session}", id), { method: route.method, user, body });
      expect([route.name, (await (await send("bob")).json()).error.code]).toEqual([route.name, "SESSION_NOT_FOUND"]);
      expect([(await send("bob")).status, (await send(null)).status]).toEqual([404, 401]);
    }
  }
  expect(await listed(server, "bob")).toEqual([]);

  await server.client({ user: "bob" }).sendMessage({ text: "Mine" });
  expect(lines(await server.stored("c", "bob"))).toEqual(["Mine", "Bob's."]);
  await server.request("/c", { method: "DELETE", user: "bob" });
  expect([await listed(server, "alice"), await listed(server, "bob")]).toEqual([["c"], []]);
  expect(await server.stored()).toEqual(before);
});

test.each(["a/b ?#%", "账单"])("a chat may have the id %s", async (id) => {
  const server = await chat_server({ replies: ["Hi."] });
  const chat = server.client({ id });
  await chat.sendMessage({ text: "Go" });
  await chat.resumeStream();
  await server.expect_chat(chat, "Go", "Hi.");
  expect(await listed(server, "alice")).toEqual([id]);
});

test("a user's limits give a 429, which makes no chat", async () => {
  const { model, reply } = manual_model();
  const server = await chat_server({ model }, { max_user_turns: 1, max_user_sessions: 2, max_user_streams: 1 });
  const send = (id, user) => server.request("", { body: prompt(id, HELLO), user });
  const first = await send("a");
  expect(first.headers.get("x-vercel-ai-ui-message-stream")).toBe("v1");
  expect([(await send("b")).status, (await server.request("/a/stream")).status]).toEqual([429, 429]);
  expect(await listed(server, "alice")).toEqual(["a"]);
  const finish = async (response) => {
    const answer = await reply();
    answer.say("Hi.");
    answer.end();
    expect(await response.text()).toMatch(/data: \[DONE\]\n\n$/);
  };
  await finish(first);
  await finish(await send("b"));
  expect((await send("c")).status).toBe(429);
  await finish(await send("c", "bob"));
});

test.each([
  ["max_user_streams", 429],
  ["max_streams", 503],
])("a prompt or an approval that %s refuses does nothing", async (limit, status) => {
  const pay = vi.fn(() => "paid");
  const held = gate();
  const tools = { pay: action(pay, { approval: true }), wait: action(() => held.pass()) };
  const server = await chat_server({ tools, replies: [calls("pay"), calls("wait"), "A.", "B."] }, { [limit]: 1 });
  await server.client().sendMessage({ text: "Pay" });
  const answer = (await server.stored())[1];
  answer.parts.at(-1).approval.approved = true;
  const open = await server.request("", { body: prompt("other", HELLO) });

  const bodies = [{ id: "c", messages: [answer] }, prompt("c", HELLO), prompt("new", HELLO)];
  for (const body of bodies) expect((await server.request("", { body })).status).toBe(status);
  expect(lines(await server.stored())).toEqual(["Pay", "tool-pay approval-requested"]);
  expect([(await listed(server, "alice")).sort(), pay.mock.calls]).toEqual([["c", "other"], []]);

  held.open();
  await open.text();
  await (await server.request("", { body: bodies[0] })).text();
  expect(pay).toHaveBeenCalledOnce();
});

test("a bad request is refused, and makes no chat", async () => {
  const server = await chat_server();
  for (const [body, text] of [
    [{ id: "c", messages: [] }, "messages"],
    [{ id: "c", messages: [{ id: "m", role: "system", parts: [HELLO] }] }, "role"],
    [prompt("c", { type: "text", text: " " }), "not blank"],
    [prompt("c", { type: "file", mediaType: "image/png", url: "/logo.png" }), "data URL"],
    [prompt("c", { type: "file", mediaType: "image/png", url: "data:image/png;base64,!" }), "base64"],
    [prompt("", HELLO), "id"],
    [prompt("~c", HELLO), "start with"],
    [prompt("\ud800", HELLO), "surrogate"],
  ]) {
    const response = await server.request("", { body });
    expect([response.status, (await response.json()).error.message]).toEqual([400, expect.stringContaining(text)]);
  }
  expect(await listed(server, "alice")).toEqual([]);
});

test("the handler serves its path alone, to its own pages, and refuses bad options", async () => {
  const { agent, workspace } = host();
  const options = { agent, workspace, authorize: () => ({ user: "alice" }) };
  await using handler = create_chat_handler({ ...options, path: "/help" });
  const status = async (path, headers) =>
    (await handler.fetch(new Request(`http://localhost${path}`, { headers }))).status;
  expect(await status("/help")).toBe(200);
  expect(await status("/help", { origin: "https://other.example" })).toBe(403);
  for (const path of ["/api/chat", "/v1/agents/a/sessions", "/v1/openapi.json"]) expect(await status(path)).toBe(404);
  for (const bad of [
    { path: "help/" },
    { authorize: undefined },
    { workspace: undefined },
    { agent: undefined },
    { groups: [] },
  ])
    expect(() => create_chat_handler({ ...options, ...bad })).toThrow(
      expect.objectContaining({ code: "INVALID_OPTION" }),
    );
});
