// @module-tag slow
// The recipes that deal with the user.
import memory from "@downcity/plugin-memory";
import { expect, test, vi } from "vitest";
import {
  action,
  calls,
  costing,
  event_of,
  for_each_place,
  host,
  named_model,
  project,
  run,
  user_texts,
  web_server,
} from "./support.ts";

for_each_place((load) => {
  test("notify: it posts when something waits, and when the turn is done", async () => {
    const server = await web_server();
    const tools = { pay: action(() => "Paid", { approval: true }) };
    const { create } = host({
      plugins: [await load("notify", { url: server.url })],
      tools,
      replies: [calls("pay"), "Done."],
    });
    const session = await create();
    const { approval_id } = await event_of(await session.prompt({ query: "Pay" }), "approval_request");
    await vi.waitUntil(() => server.bodies.length === 1, 10_000);
    await session.respond({ approval_id, approved: true });
    await vi.waitUntil(() => server.bodies.length === 2, 10_000);
    expect(server.bodies).toEqual(["Waiting: may pay run?", "Done."]);
  });

  test("remember: it fails at composition without the plugin that it builds on", async () => {
    await expect(host({ plugins: [await load("remember")] }).create()).rejects.toMatchObject({
      code: "PLUGIN_MISSING",
    });
    const { agent, create, call } = host({ plugins: [await load("remember"), memory], on_question: () => "Use tabs" });
    expect(await (await create()).command({ name: "remember" })).toEqual({ text: "Saved." });
    expect(JSON.stringify(await call("memory_search", { query: "tabs" }))).toContain("Use tabs");
    await expect(agent.plugins.unregister("memory")).rejects.toMatchObject({ code: "PLUGIN_MISSING" });
  });

  test("prompts: each file is a command, also with a BOM and CRLF", async () => {
    const files = {
      "prompts/review.md": "\uFEFF# Review a file\r\nLook at $ARGUMENTS.\r\n",
      "prompts/no name.md": "x",
    };
    const { agent, workspace, create, model } = project(files).open({
      plugins: [await load("prompts")],
      replies: ["Fine."],
    });
    expect(await agent.list_commands({ workspace })).toEqual([
      { name: "review", description: "Review a file", argument_hint: "[arguments]", plugin: "prompts" },
    ]);
    const { turn } = await (await create()).command({ name: "review", args: "$& 文件.js" });
    expect((await turn.finished).text).toBe("Fine.");
    expect(user_texts(model.requests[0])).toEqual(["# Review a file\nLook at $& 文件.js."]);
  });

  test("status-line: one line, replaced at each step", async () => {
    const replies = () => costing({ text: "Done." }, 20);
    const { create } = project({ ".git/HEAD": "ref: refs/heads/topic\n" }).open({
      plugins: [await load("status-line")],
      replies,
    });
    const session = await create();
    await run(session, "One");
    await run(session, "Two");
    expect(await session.shown()).toMatchObject([{ place: "status", markdown: "topic · scripted · 40 tokens" }]);
  });

  test("name-session: one cheap model call, counted in usage", async () => {
    const small = named_model("small", [costing({ text: '{"title":"Fix the cart"}' }, 5)]);
    const plugins = [await load("name-session", { model: "small" })];
    const { agent, workspace, create } = host({
      plugins,
      models: { small },
      replies: () => costing({ text: "Done." }, 20),
    });
    const session = await create();
    expect((await run(session, "The total is wrong")).usage.input_tokens).toBe(25);
    expect((await run(session, "Thanks")).usage.input_tokens).toBe(20);
    expect((await agent.sessions.list({ workspace })).items).toMatchObject([{ title: "Fix the cart" }]);
    expect(small.requests).toHaveLength(1);
  });

  test("checklist: a command, a question and a panel, across restarts and in a fork", async () => {
    const place = project();
    const open = async (replies) => place.open({ plugins: [await load("checklist")], replies });
    const first = await open();
    const session = await first.create("s");
    const command = session.command({ name: "check", args: "Ship" }).catch(({ code }) => code);
    await vi.waitUntil(async () => (await session.questions()).length > 0, 10_000);
    await first.agent.dispose();
    expect(await command).toBe("APPROVAL_PENDING");

    const second = await open([calls({ name: "checklist_tick", input: { text: "Ship" } })]);
    const reopened = await second.get("s");
    const [when] = await reopened.questions();
    expect(when).toMatchObject({
      message: 'When should "Ship" be done?',
      choices: ["now", "later"],
      plugin: "checklist",
    });
    const { question_id } = await event_of(
      await reopened.answer({ question_id: when.question_id, value: "now" }),
      "question",
    );
    const fork = await reopened.fork();
    await second.agent.dispose();

    const third = await open(["Ticked."]);
    const last = await third.get("s");
    expect((await (await last.answer({ question_id, value: { done: true } })).finished).text).toBe("Ticked.");
    expect(await last.shown()).toMatchObject([{ place: "panel", markdown: "### Checklist\n- [x] Ship (now)" }]);
    const shown = await (await third.get(fork.id)).shown();
    expect(shown.map(({ markdown }) => markdown)).toEqual(["### Checklist\n- [ ] Ship (now)", "1 open"]);
  });
});
