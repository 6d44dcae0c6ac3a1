import { check_plugin, scripted_model, test_host } from "@downcity/agent/testing";
import { expect, test, vi } from "vitest";
import subagents from "../src/index.ts";

const usage = { input_tokens: 10, output_tokens: 1 };
const run = (...prompts) => ({
  calls: prompts.map((it) => ({
    name: "subagent_run",
    input: { title: "Task", ...(it.prompt ? it : { prompt: it }) },
  })),
});
const prompt_of = ({ prompt }) => prompt.find(({ role }) => role === "user").content[0].text;
const results = ({ events }) => events.filter(({ type }) => type === "tool_result");

/** Each session takes the step that is given for its prompt, and then ends. */
const by_prompt = (steps) => async (request) => {
  const step = request.prompt.at(-1).role === "user" ? await steps[prompt_of(request)]?.(request) : undefined;
  return { ...(step ?? { text: `${prompt_of(request)} done` }), usage };
};

test("enters, leaves and enters again", async () => {
  await expect(check_plugin(subagents)).resolves.toBeUndefined();
});

test("three run at once, one's approval is answered in the parent after a restart, and the usage is the sum", async () => {
  const all_asked = Promise.withResolvers();
  let asked = 0;
  const together = (step) => () => {
    if (++asked === 3) all_asked.resolve();
    return all_asked.promise.then(() => step);
  };
  const pay = { description: "", approval: true, execute: vi.fn() };
  const replies = by_prompt({
    Go: () => run("a", "b", "c"),
    a: together(),
    b: together({ calls: [{ name: "pay" }] }),
    c: together(),
  });
  await using host = await test_host({ plugins: [subagents], tools: { pay }, replies });
  expect((await host.prompt("Go")).approval).toMatchObject({ name: "pay", child_id: expect.any(String) });
  await host.restart();
  expect(await host.approve()).toMatchObject({ text: "Go done", usage: { input_tokens: 60, output_tokens: 6 } });
  const reports = host.model.requests
    .at(-1)
    .prompt.at(-1)
    .content.map(({ output }) => output.value);
  expect(reports).toEqual(["a done", "b done", "c done"]);
  expect(pay.execute).toHaveBeenCalledOnce();
});

test("Stop ends all three", async () => {
  const signals = [];
  const hang = ({ abortSignal }) => new Promise(() => signals.push(abortSignal));
  await using host = await test_host({
    plugins: [subagents],
    replies: by_prompt({ Go: () => run("a", "a", "a"), a: hang }),
  });
  const result = host.prompt("Go");
  await vi.waitUntil(() => signals.length === 3, 10_000);
  await (await host.session()).stop();
  expect((await result).stop_reason).toBe("stopped");
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, true]);
});

test("each has a fresh context, and its kind's tools, model and instruction", async () => {
  const small = scripted_model(["Reviewed."]);
  const agents = {
    review: { description: "reviews", instruction: "Be strict.", tools: ["read"], model: "small" },
    general: false,
  };
  const replies = by_prompt({
    Private: () => run({ prompt: "r", agent: "review" }, "e", { prompt: "g", agent: "general" }),
  });
  await using host = await test_host({ plugins: [subagents({ agents })], models: { small }, replies });
  const outcomes = results(await host.prompt("Private")).map(({ error, output }) => error ?? output);
  expect(outcomes.sort()).toEqual(["INVALID_TOOL_INPUT", "Reviewed.", "e done"]);
  const names = ({ tools }) => tools.map(({ name }) => name);
  expect(names(small.requests[0])).toEqual(["read", "read_result"]);
  expect(names(host.model.requests[1])).toEqual(["read", "grep", "find", "read_result"]);
  expect(small.requests[0].prompt).toMatchObject([
    { content: expect.stringMatching(/subagent.*Be strict/s) },
    { content: [{ text: "r" }] },
  ]);
});

test("depth is limited, and a subagent's failure is its call's", async () => {
  const replies = by_prompt({
    Go: () => run("again", "fail"),
    again: () => run("again"),
    fail: () => ({ error: new Error("Down") }),
  });
  await using host = await test_host({ plugins: [subagents], replies });
  const result = await host.prompt("Go");
  expect(
    results(result)
      .map(({ error }) => error)
      .sort(),
  ).toEqual(["MODEL_ERROR", undefined]);
  const first_steps = host.model.requests.filter(
    (request) => prompt_of(request) === "again" && request.prompt.length === 2,
  );
  expect(first_steps.map(({ tools }) => tools.some(({ name }) => name === "subagent_run"))).toEqual([true, false]);
  await expect(host.call("subagent_run", { title: "", prompt: "x" })).rejects.toMatchObject({
    code: "SESSION_REQUIRED",
  });
});
