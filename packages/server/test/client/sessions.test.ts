import { scripted_model } from "@downcity/agent/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import {
  action,
  calls,
  event_of,
  gate,
  host,
  never,
  provider_error,
  run,
  user_texts,
} from "../../../host/test/support/index.ts";
import { served, until } from "../http/support.ts";

const other = () => scripted_model(["From the other model."]);
const SIDES = {
  Agent: async (options) => ({ ...host(options), other: other() }),
  RemoteAgent: async (options) => {
    const site = await served(options, { models: { text: { other: other() } } });
    return { ...site.local, agent: site.remote(), other: "other" };
  },
};

const types = (events) => events.map((event) => event.type);
const code = (code) => expect.objectContaining({ code });

describe.each(Object.keys(SIDES))("%s", (side) => {
  const open = async (options = {}) => {
    const made = await SIDES[side](options);
    const { agent, workspace } = made;
    return { ...made, at: { workspace }, session: await agent.sessions.create({ workspace }) };
  };

  test("streams a turn, as often as it is iterated", async () => {
    const replies = [{ reasoning: "Hm.", ...calls("look") }, { text: ["你好", " 🙂\n\n", "data: x\u2028"] }];
    const look = action((_, { report }) => report({ stream: "stdout", text: "looking" }) ?? { found: 1 });
    const { session } = await open({ replies, tools: { look } });
    const turn = await session.prompt({ query: "Go." });
    const events = await Array.fromAsync(turn);
    const first_step = ["reasoning_delta", "tool_call", "tool_output", "tool_result", "step_finish"];
    const second_step = ["text_delta", "text_delta", "text_delta", "step_finish"];
    expect(types(events)).toEqual(["turn_start", ...first_step, ...second_step, "turn_finish"]);
    expect(events.every((event) => event.session_id === session.id && event.turn_id === turn.id)).toBe(true);
    expect(await Array.fromAsync(turn)).toEqual(events);
    const text = "你好 🙂\n\ndata: x\u2028";
    expect(await turn.finished).toEqual({
      turn_id: turn.id,
      success: true,
      stop_reason: "done",
      text,
      usage: expect.anything(),
    });
    expect((await session.messages()).map((message) => message.role)).toEqual([
      "user",
      "assistant",
      "tool",
      "assistant",
    ]);
  });

  test("tells a turn in full after a later one has run", async () => {
    const { session } = await open({ replies: [{ text: ["a", "b"] }, "c"] });
    const first = await session.prompt({ query: "One." });
    await until(async () => expect(await session.active_turn()).toBeUndefined());
    await run(session, "Two.");
    expect(types(await Array.fromAsync(first))).toEqual([
      "turn_start",
      "text_delta",
      "text_delta",
      "step_finish",
      "turn_finish",
    ]);
  });

  test("tells a subscriber each event of a prompt made just after, until it unsubscribes", async () => {
    const { session } = await open({ replies: ["One.", "Two."] });
    const heard = [];
    const unsubscribe = session.subscribe((event) => heard.push(event));
    const { events } = await run(session, "Go.");
    await until(() => expect(heard).toEqual(events));
    unsubscribe();
    await run(session, "Again.");
    expect(heard).toEqual(events);
  });

  test("takes a repeated prompt once", async () => {
    const { session, model } = await open({ replies: ["Once."] });
    const [first, second] = [await run(session, "Go.", { id: "p" }), await run(session, "Go.", { id: "p" })];
    expect(second).toMatchObject({ turn_id: first.turn_id, text: "Once." });
    expect(model.requests).toHaveLength(1);
  });

  test("joins prompts to the turn under way, in order", async () => {
    const wait = gate();
    const { session, model } = await open({
      replies: [calls("wait"), "Done."],
      tools: { wait: action(() => wait.pass("ok")) },
    });
    const turn = await session.prompt({ query: "1" });
    await wait.reached;
    const later = await Promise.all(["2", "3", "4"].map((query) => session.prompt({ query })));
    expect([...later, await session.active_turn()].map(({ id }) => id)).toEqual(Array(4).fill(turn.id));
    wait.open();
    await turn.finished;
    expect(user_texts(model.requests[1])).toEqual(["1", "2", "3", "4"]);
  });

  test("stops by stop() and by signal, and at a limit", async () => {
    const { session } = await open({
      replies: (request) => (user_texts(request).at(-1) === "Loop." ? calls("noop") : never()),
      tools: { noop: action(() => "") },
    });
    const turn = await session.prompt({ query: "Go." });
    await session.stop();
    expect(await turn.finished).toMatchObject({ success: false, stop_reason: "stopped" });
    const controller = new AbortController();
    const second = await session.prompt({ query: "Go.", signal: controller.signal });
    controller.abort();
    expect(await second.finished).toMatchObject({ stop_reason: "stopped" });
    const limited = await run(session, "Loop.", { limits: { steps: 2, ms: Infinity } });
    expect(limited).toMatchObject({ stop_reason: "limit", error: code("LIMIT_REACHED") });
    expect(await session.resume()).toBeUndefined();
  });

  test("resolves a failed turn with its error", async () => {
    const { session } = await open({ replies: [{ error: provider_error(400, "No.") }] });
    expect(await run(session, "Go.")).toMatchObject({
      success: false,
      stop_reason: "error",
      error: code("MODEL_ERROR"),
    });
  });

  test("waits for an approval, and runs the call once", async () => {
    let runs = 0;
    const { session } = await open({
      replies: [calls("pay"), "Paid."],
      tools: { pay: action(() => ++runs, { approval: true }) },
    });
    const turn = await session.prompt({ query: "Pay." });
    const { approval_id } = await event_of(turn, "approval_request");
    expect(await session.approvals()).toMatchObject([{ approval_id, name: "pay" }]);
    expect(runs).toBe(0);
    const answers = await Promise.all([1, 2].map(() => session.respond({ approval_id, approved: true })));
    for (const each of [turn, ...answers])
      expect(await each.finished).toMatchObject({ turn_id: turn.id, text: "Paid." });
    expect(runs).toBe(1);
    await expect(session.respond({ approval_id, approved: false })).rejects.toEqual(code("APPROVAL_ANSWERED"));
    await expect(session.respond({ approval_id: "x", approved: true })).rejects.toEqual(code("APPROVAL_NOT_FOUND"));
  });

  test("leaves an approval waiting through close()", async () => {
    const { session } = await open({
      replies: [calls("pay"), "Paid."],
      tools: { pay: action(() => "ok", { approval: true }) },
    });
    const { approval_id } = await event_of(await session.prompt({ query: "Pay." }), "approval_request");
    await session.close();
    const resumed = await session.resume();
    await session.respond({ approval_id, approved: true });
    expect(await resumed.finished).toMatchObject({ text: "Paid." });
  });

  test("gives a structured answer as its schema makes it", async () => {
    const { session, model } = await open({ replies: ['{"n":"x"}', '{"n":2}'] });
    const output = z.object({ n: z.number().transform((n) => n * 2) });
    expect(await run(session, "Count.", { output })).toMatchObject({ success: true, output: { n: 4 } });
    expect(model.requests).toHaveLength(2);
  });

  test("takes bytes as parts", async () => {
    const { session } = await open({ replies: ["Seen."] });
    await run(session, [{ type: "image", data: new Uint8Array([1, 2, 255]), media_type: "image/png" }]);
    expect((await session.messages())[0].content).toEqual([{ type: "image", data: "AQL/", media_type: "image/png" }]);
  });

  test("forks, compacts and changes the model", async () => {
    const { session, model, other } = await open({ replies: ["One.", "Two.", "A summary."] });
    await run(session, "1");
    await run(session, "2");
    const messages = await session.messages();
    const fork = await session.fork({ message_id: messages[1].id });
    expect(await fork.messages()).toEqual(messages.slice(0, 2));
    const heard = [];
    const unsubscribe = session.subscribe((event) => heard.push(event));
    await expect(session.compact({ instructions: "x" })).rejects.toThrow("instructions");
    await session.compact({ instruction: "Keep the parser." });
    expect(JSON.stringify(model.requests.at(-1).prompt)).toContain("Keep the parser.");
    await until(() => expect(heard).toMatchObject([{ type: "compaction", summary: "A summary." }]));
    unsubscribe();
    await session.set({ model: other });
    expect((await run(session, "3")).text).toBe("From the other model.");
  });

  test("tells the cost and the context, and takes a limit on cost", async () => {
    const { session } = await open({ replies: [{ text: "Hi.", usage: { input_tokens: 900, output_tokens: 100 } }] });
    const turn = await session.prompt({ query: "1", limits: { cost_usd: 0.5 } });
    expect((await turn.finished).error.code).toBe("PRICES_UNKNOWN");
    await run(session, "2");
    expect(await session.context()).toEqual({ used: 1000, window: 128_000 });
  });

  test("lists, archives, restores and removes", async () => {
    const { agent, at, session } = await open({ replies: ["Hi."] });
    const { sessions } = agent;
    await run(session, "A title");
    await sessions.create({ ...at, id: "second" });
    const page = await sessions.list({ ...at, limit: 1 });
    const rest = await sessions.list({ ...at, cursor: page.next_cursor });
    expect([...page.items, ...rest.items].map((item) => item.title).sort()).toEqual(["", "A title"]);
    await expect(sessions.create({ ...at, id: "second" })).rejects.toEqual(code("SESSION_EXISTS"));
    await sessions.archive(session.id, at);
    await expect(sessions.get(session.id, at)).rejects.toEqual(code("SESSION_ARCHIVED"));
    expect((await sessions.list({ ...at, archived: true })).items).toMatchObject([{ id: session.id }]);
    await sessions.restore(session.id, at);
    expect(await (await sessions.get(session.id, at)).messages()).toHaveLength(2);
    await sessions.remove(session.id, at);
    await expect(sessions.get(session.id, at)).rejects.toEqual(code("SESSION_NOT_FOUND"));
  });

  test("keeps any id as it is", async () => {
    const { agent, at } = await open({ replies: () => "Hi." });
    for (const id of ["..", ".", "~", "~..", "a/b", "%2e%2e", "100%", "会话 1?#", "a\\b", "a\nb", "__proto__"]) {
      await agent.sessions.create({ ...at, id });
      const { events } = await run(await agent.sessions.get(id, at), "Go.");
      expect(events[0].session_id).toBe(id);
    }
  });

  test("refuses bad prompts, and stores nothing of them", async () => {
    const { session } = await open();
    for (const bad of [
      undefined,
      {},
      { query: " " },
      { query: 1 },
      { query: "x", limit: 1 },
      { query: "x", limits: { steps: 0 } },
    ]) {
      await expect(session.prompt(bad)).rejects.toEqual(code("INVALID_OPTION"));
    }
    expect(await session.messages()).toEqual([]);
  });

  test("lists and calls tools", async () => {
    const { agent, at } = await open({ tools: { pay: action(() => "ok", { approval: true }) } });
    expect(await agent.list_tools(at)).toContainEqual(expect.objectContaining({ name: "read", source: "workspace" }));
    const call = (name, input) => agent.call_tool({ ...at, name, input });
    expect(await call("write", { file_path: "a.txt", content: "hi" })).toMatchObject({ created: true });
    await expect(call("read", { file_path: "../x" })).rejects.toEqual(code("PATH_OUTSIDE_WORKSPACE"));
    await expect(call("pay")).rejects.toEqual(code("APPROVAL_REQUIRED"));
  });
});
