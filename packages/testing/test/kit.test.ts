import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { check_plugin, scripted_model, test_host } from "@downcity/agent/testing";
import { simulateStreamingMiddleware, wrapLanguageModel } from "ai";
import { describe, expect, test } from "vitest";
import checklist from "../../../examples/plugins/checklist.ts";
import { action, calls, plugin } from "../../host/test/support/index.ts";

test("a test host calls actions, scripts turns, and cleans up", async () => {
  const plugins = [plugin("p", { actions: { peek: action((_input, { files }) => files.read_text("src/a.txt")) } })];
  const host = await test_host({ plugins, files: { "src/a.txt": "alpha" }, replies: [calls("p_peek"), "Done."] });
  expect(await host.call("p_peek")).toBe("alpha");
  expect((await host.prompt("Go")).events).toContainEqual(
    expect.objectContaining({ type: "tool_result", output: "alpha" }),
  );
  expect((await host.prompt("More")).error.code).toBe("SCRIPT_EXHAUSTED");
  await host.dispose();
  expect(existsSync(host.path)).toBe(false);
});

test("check_plugin passes a clean plugin, and names what another leaves running or changes", async () => {
  const timers = [];
  const enter_workspace = () => timers[timers.push(setInterval(() => {}, 1000)) - 1];
  await check_plugin(plugin("clean", { enter_workspace, leave_workspace: ({ state }) => clearInterval(state) }));
  await expect(check_plugin(plugin("leaky", { enter_workspace }))).rejects.toThrow(/"leaky" left a timer/);
  timers.forEach(clearInterval);
  let count = 0;
  await expect(
    check_plugin(plugin("fickle", { actions: () => ({ [`t${count++}`]: action(() => 1) }) })),
  ).rejects.toThrow("entered again");
});

test("check_plugin takes the plugins that one requires, and compares commands", async () => {
  const needy = plugin("needy", { requires: ["base"] });
  await expect(check_plugin(needy)).rejects.toThrow('requires plugin "base". Pass that one too');
  await check_plugin(needy, { plugins: [plugin("base", {})] });
  let count = 0;
  const commands = () => ({ [`c${count++}`]: { description: "", run() {} } });
  await expect(check_plugin(plugin("fickle", { commands }))).rejects.toThrow(/\/c0 when it entered, and .*\/c1/);
});

test("check_plugin wants a background that does not fail, and ends on abort", async () => {
  const check = (background) => check_plugin(plugin("bridge", { background }));
  let runs = 0;
  await check(({ signal }) => setTimeout(60_000, runs++, { signal }));
  expect(runs).toBe(2);
  await expect(check(() => new Promise(() => {}))).rejects.toThrow("kept its `background` running");
  await expect(check(() => Promise.reject(new Error("no token")))).rejects.toThrow("failed in `background`: no token");
});

describe.each([false, true])("with a restart at every wait: %s", (restarts) => {
  const pause = (host) => restarts && host.restart();

  test("a command asks twice, shows a panel and gives its text", async () => {
    await using host = await test_host({ plugins: [checklist] });
    expect(await host.command("check")).toMatchObject({
      stop_reason: "waiting",
      question: { message: "What is to be done?" },
    });
    await pause(host);
    expect((await host.answer("Milk")).question.choices).toEqual(["now", "later"]);
    await pause(host);
    await expect(host.answer("never")).rejects.toMatchObject({ code: "INVALID_ANSWER" });
    expect(await host.answer("later")).toMatchObject({ success: true, text: "Added: Milk" });
    await pause(host);
    expect(await host.shown("panel")).toEqual(["### Checklist\n- [ ] Milk (later)"]);
    expect(await host.shown("status")).toEqual(["1 open"]);
    await expect(host.answer("more")).rejects.toMatchObject({ code: "QUESTION_NOT_FOUND" });
  });

  test("a command starts a turn, whose tool asks", async () => {
    const replies = [{ calls: [{ name: "checklist_tick", input: { text: "Milk" } }] }, "Ticked."];
    await using host = await test_host({ plugins: [checklist], replies });
    await host.command("check", "Milk");
    await pause(host);
    expect((await host.answer("now")).question.message).toBe('Is "Milk" done?');
    await pause(host);
    expect(await host.answer({ done: true })).toMatchObject({ success: true, text: "Ticked." });
    expect(await host.shown()).toEqual(["### Checklist\n- [x] Milk (now)"]);
  });

  test("calls are approved and denied, a question is declined, and a command runs meanwhile", async () => {
    const actions = {
      ship: { ...action(() => "Shipped."), approval: true },
      ask: { ...action((_input, { ask }) => ask({ message: "Why?" })), repeatable: true },
    };
    const commands = { ping: { description: "", run: () => ({ text: "pong" }) } };
    const replies = [calls("p_ship"), calls("p_ship"), calls("p_ask"), "Done."];
    await using host = await test_host({ plugins: [plugin("p", { actions, commands })], replies });
    const result = ({ events }) => events.find(({ type }) => type === "tool_result");
    expect((await host.prompt("Go")).approval.name).toBe("p_ship");
    await pause(host);
    expect(await host.command("ping")).toMatchObject({ success: true, text: "pong" });
    expect((await host.prompt("Hurry")).approval.name).toBe("p_ship");
    expect(result(await host.approve()).output).toBe("Shipped.");
    await pause(host);
    expect(result(await host.deny("Not twice.")).output).toContain("Not twice.");
    await pause(host);
    const last = await host.decline();
    expect([result(last).error, last.text]).toEqual(["QUESTION_DECLINED", "Done."]);
  });
});

test("callbacks answer in the test's place, and a restart can change the plugins", async () => {
  await using host = await test_host({ plugins: [checklist], on_question: () => "later" });
  expect((await host.command("check", "Milk")).text).toBe("Added: Milk");
  const [{ id }, { agent }] = [await host.session(), host];
  await host.restart({ plugins: [] });
  expect(host.agent).not.toBe(agent);
  expect((await host.session()).id).toBe(id);
  await expect(host.command("check")).rejects.toMatchObject({ code: "COMMAND_NOT_FOUND" });
});

test("a scripted model has the name that it is given, and takes middleware that calls doGenerate", async () => {
  const model = scripted_model([{ reasoning: "Hm.", ...calls("p_one") }, { text: ["Do", "ne."] }], {
    provider: "acme",
    id: "big",
  });
  const wrap_model = (inner) => wrapLanguageModel({ model: inner, middleware: simulateStreamingMiddleware() });
  await using host = await test_host({
    model,
    plugins: [plugin("p", { wrap_model, actions: { one: action(() => 1) } })],
  });
  const { text, events } = await host.prompt("Go");
  expect(text).toBe("Done.");
  expect(events).toContainEqual(expect.objectContaining({ type: "tool_result", output: 1 }));
  expect(events).toContainEqual(expect.objectContaining({ model: { provider: "acme", id: "big" } }));
});

test("a command that waits for its child's question goes on after restarts", async () => {
  async function run(_args, { ask, session, sessions }) {
    const query = await ask({ message: "Review what?" });
    const child = await sessions.create({ id: "reviewer", parent: session });
    return { text: (await (await child.prompt({ id: "once", query })).finished).text };
  }
  const actions = { ask: { ...action((_input, { ask }) => ask({ message: "How deep?" })), repeatable: true } };
  const plugins = [plugin("p", { actions, commands: { review: { description: "", run } } })];
  await using host = await test_host({ plugins, replies: [calls("p_ask"), "Looks fine."] });
  await host.command("review");
  await host.restart();
  expect((await host.answer("The cart")).question).toMatchObject({ message: "How deep?", child_id: "reviewer" });
  await host.restart();
  expect(await host.answer("Very")).toMatchObject({ success: true, text: "Looks fine." });
});

test("a command that was run again ends with the answer to its child's question", async () => {
  async function run(_args, { ask, session, sessions }) {
    const query = await ask({ message: "Ship what?" });
    const child = await sessions.create({ parent: session });
    return { text: (await (await child.prompt({ query })).finished).text };
  }
  const actions = { ship: { ...action(() => 1), approval: true } };
  const plugins = [plugin("p", { actions, commands: { ship: { description: "", run } } })];
  await using host = await test_host({ plugins, replies: [calls("p_ship"), "Shipped."] });
  await host.command("ship");
  await host.restart();
  await host.answer("The cart");
  expect((await host.approve()).text).toBe("Shipped.");
});

test("after one restart, a command is followed through all its questions and into its turn", async () => {
  await using host = await test_host({ plugins: [checklist], replies: ["On it."] });
  await host.command("check");
  await host.restart();
  await host.answer("Milk");
  expect((await host.answer("now")).text).toBe("On it.");
});
