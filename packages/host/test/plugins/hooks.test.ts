import { expect, test, vi } from "vitest";
import { z } from "zod";
import { action, calls, host, plugin, results_in, run, user_texts } from "../support/index.ts";

const echo = (extras) => action((input) => input, { input: z.object({ n: z.number() }), ...extras });
const judges = (...verdicts) =>
  verdicts.map((verdict, index) =>
    plugin(`p${index}`, { before_tool: typeof verdict === "function" ? verdict : () => verdict }),
  );

test("the pipeline runs in order, and each hook sees what the last one made", async () => {
  const log = [];
  const hooks = (name) =>
    plugin(name, {
      tool_input: ({ input }) => log.push(`${name} input ${input.n}`) && { n: input.n + 1 },
      before_tool: ({ input }) => log.push(`${name} before ${input.n}`) && "ask",
      after_tool: ({ output }) => log.push(`${name} after ${output}`) && output * 2,
    });
  const on_approval = ({ input }) => log.push(`approve ${input.n}`) > 0;
  const { call } = host({
    plugins: [hooks("a"), hooks("b")],
    on_approval,
    tools: { t: echo({ execute: ({ n }) => n }) },
  });
  expect(await call("t", { n: 1 })).toBe(12);
  expect(log.join(", ")).toBe("a input 1, b input 2, a before 3, b before 3, approve 3, a after 3, b after 6");
});

test("rewritten input is validated again, and input changed in place does not count", async () => {
  const bad = plugin("bad", { tool_input: () => ({ n: "x" }) });
  await expect(host({ plugins: [bad], tools: { t: echo() } }).call("t", { n: 1 })).rejects.toThrow(/"bad".*n: Invalid/);
  const sly = judges(({ input }) => void Object.assign(input, { n: "x" }));
  expect(await host({ plugins: sly, tools: { t: echo() } }).call("t", { n: 1 })).toEqual({ n: 1 });
});

test.each([
  [["allow", undefined], {}, undefined],
  [["ask", "allow"], {}, "APPROVAL_REQUIRED"],
  [["allow"], { approval: true }, "APPROVAL_REQUIRED"],
  [["ask", { decision: "deny", reason: "no" }, "allow"], {}, "TOOL_DENIED"],
  [[() => Promise.reject(new Error("broken"))], {}, "TOOL_DENIED"],
  [[false], {}, "TOOL_DENIED"],
])("deny beats ask beats allow: %j", async (verdicts, extras, code) => {
  const execute = vi.fn();
  const outcome = await host({ plugins: judges(...verdicts), tools: { t: echo({ execute, ...extras }) } })
    .call("t", { n: 1 })
    .catch((error) => error);
  expect(outcome?.code).toBe(code);
  expect(execute).toHaveBeenCalledTimes(code ? 0 : 1);
});

test("a tool that a hook denies is denied to another plugin too, and the hook is told who asks", async () => {
  const callers = [];
  const guard = judges(({ name }, { caller }) => (name === "t" && callers.push(caller) ? "deny" : "allow"));
  const proxy = plugin("proxy", {
    actions: { go: action((_input, { call_tool }) => call_tool({ name: "t", input: { n: 1 } })) },
  });
  await expect(host({ plugins: [...guard, proxy], tools: { t: echo() } }).call("proxy_go")).rejects.toMatchObject({
    code: "TOOL_DENIED",
  });
  expect(callers).toEqual([{ type: "plugin", plugin: "proxy", via: { type: "sdk" } }]);
});

test("a verdict can narrow the context that the call gets", async () => {
  const plugins = judges({ decision: "allow", narrow: () => ({ env: { ONLY: "this" } }) });
  expect(await host({ plugins, tools: { t: action((_input, { env }) => env) } }).call("t")).toEqual({ ONLY: "this" });
});

test("tools that call each other for ever are stopped", async () => {
  const loop = plugin("p", { actions: { t: action((_input, { call_tool }) => call_tool({ name: "p_t" })) } });
  await expect(host({ plugins: [loop] }).call("p_t")).rejects.toMatchObject({ code: "CALL_TOO_DEEP" });
});

test("a failing after_tool withholds the output", async () => {
  const plugins = [plugin("filter", { after_tool: () => Promise.reject(new Error("broken")) })];
  const { create, model } = host({ plugins, tools: { t: action(() => "raw") }, replies: [calls("t"), "Ok."] });
  await run(await create(), "Go");
  expect(results_in(model.requests[1])[0].output).toEqual({
    type: "error-text",
    value: expect.stringMatching(/^Plugin "filter"/),
  });
});

test("instruction adds to the system prompt, and before_step patches one request that it cannot otherwise change", async () => {
  const seen = [];
  const before_step = (request) => {
    seen.push(request.messages.length);
    expect(() => request.messages[0].content.push({})).toThrow(TypeError);
    return request.step === 1 ? { tools: ["read"], reminder: "Mind.", model_settings: { temperature: 0 } } : undefined;
  };
  const plugins = [
    plugin("a", { instruction: "A.", before_step }),
    plugin("b", { instruction: ({ workspace_id }) => `In ${workspace_id}.` }),
  ];
  const { create, model } = host({
    instruction: "Base.",
    plugins,
    tools: { t: action(() => 1) },
    replies: [calls("t"), "Ok."],
  });
  await run(await create(), "Go");
  const [first, second] = model.requests;
  expect(first.prompt[0].content).toBe("Base.\n\nA.\n\nIn w.");
  expect([first.tools.map((tool) => tool.name), first.temperature, user_texts(first)]).toEqual([
    ["read", "read_result"],
    0,
    ["Go", "Mind."],
  ]);
  expect([second.temperature, user_texts(second), seen]).toEqual([undefined, ["Go"], [1, 3]]);
  expect(results_in(second)[0].output.type).toBe("error-text");
});

test("a throw in before_step fails the turn by name, and one in on_event or a listener is only logged", async () => {
  const broken = () => Promise.reject(new Error("broken"));
  const failed = await run(await host({ plugins: [plugin("p", { before_step: broken })] }).create(), "Go");
  expect(failed.error).toMatchObject({ code: "PLUGIN_FAILED", message: expect.stringContaining('"p"') });

  const entries = [];
  const types = [];
  const plugins = [plugin("p", { on_event: broken }), plugin("q", { on_event: (event) => types.push(event.type) })];
  const session = await host({ plugins, replies: ["Ok."], on_log: (entry) => entries.push(entry) }).create();
  session.subscribe(() => JSON.parse("{"));
  expect((await run(session, "Go")).success).toBe(true);
  expect(types).toEqual(["turn_start", "text_delta", "step_finish", "turn_finish"]);
  expect(entries).toContainEqual(expect.objectContaining({ level: "error", plugin: "p" }));
});

test("the frozen view that before_step gets leaves the caller's own settings unfrozen", async () => {
  const provider_options = Object.assign(Object.create(null), { any: { flag: true } });
  const plugins = [plugin("a", { before_step() {} })];
  const { create } = host({ plugins, model_settings: { provider_options }, replies: ["Ok."] });
  expect((await run(await create(), "Go")).success).toBe(true);
  expect(Object.isFrozen(provider_options)).toBe(false);
});
