import { tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { action, calls, host, plugin, project, results_in, run } from "../support/index.ts";

const SECRET = "sk-made-up-0123456789";
const counter = action(() => ({ count: 2, text: "one\ntwo", internal: "x" }), {
  for_model: ({ count, text }) => `${text} (${count})`,
});
const last_result = (model) => results_in(model.requests.at(-1)).at(-1).output;

async function shown_with(hooks, look = counter) {
  const { create, model } = host({ tools: { look }, plugins: [plugin("p", hooks)], replies: [calls("look"), "Ok."] });
  await run(await create(), "Go");
  return last_result(model);
}

test("the model reads the text, and callers, events and the history keep the output", async () => {
  const { create, call, model } = host({ tools: { look: counter }, replies: [calls("look"), "Ok.", "Ok."] });
  const session = await create();
  const { events } = await run(session, "Go");
  const output = { count: 2, text: "one\ntwo", internal: "x" };
  expect(last_result(model)).toEqual({ type: "text", value: "one\ntwo (2)" });
  expect(events.find(({ type }) => type === "tool_result").output).toEqual(output);
  expect((await session.messages()).find(({ role }) => role === "tool").output).toEqual(output);
  expect(await call("look")).toEqual(output);

  await run(await session.fork(), "Again");
  expect(last_result(model).value).toBe("one\ntwo (2)");
});

test.each([
  ["changes a field", (output) => ({ ...output, text: "[gone]" }), "[gone] (2)"],
  ["changes it in place", (output) => void Object.assign(output, { text: "-", hint: "new" }), "- (2)\nhint: new"],
  ["adds a field", (output) => ({ ...output, warning: 'a "b"\nc' }), 'one\ntwo (2)\nwarning:\n  a "b"\n  c'],
  ["wraps it", (output) => ({ result: output, errors: ["bad"] }), "one\ntwo (2)\nerrors:\n  - bad"],
  ["wraps it twice", (output) => ({ a: { b: output, c: 1 }, d: 2 }), "one\ntwo (2)\nc: 1\nd: 2"],
  ["puts text in its place", () => "Withheld.", "Withheld."],
  ["puts another object in its place", () => ({ refused: true }), { refused: true }],
])("the model sees what a hook did that %s", async (_, change, value) => {
  expect((await shown_with({ after_tool: ({ output }) => change(output) })).value).toEqual(value);
  const around_tool = async (_call, next) => change(await next());
  expect((await shown_with({ around_tool })).value).toEqual(value);
});

test("with no text, the model reads the output", async () => {
  expect(
    await shown_with(
      {},
      action(() => ({ n: 1 }), { for_model() {} }),
    ),
  ).toEqual({ type: "json", value: { n: 1 } });
});

test("a throw withholds the result, and says that the tool ran", async () => {
  const broken = action(() => ({ private: "notes" }), { for_model: ({ missing }) => missing.text });
  expect(await shown_with({}, broken)).toEqual({
    type: "error-text",
    value: expect.stringMatching(/^look ran, but its for_model failed/),
  });
});

test("a secret reaches neither for_model nor toModelOutput, nor the model if they put one together", async () => {
  const execute = () => ({ key: SECRET, halves: [SECRET.slice(0, 9), SECRET.slice(9)] });
  const text = ({ key, halves }) => `${key.toUpperCase()} ${halves.join("")}`;
  const tools = {
    own: action(execute, { for_model: text }),
    ai: tool({
      inputSchema: z.object({}),
      execute,
      toModelOutput: ({ output }) => ({ type: "text", value: text(output) }),
    }),
  };
  const { create, model } = project({}, { secrets: { KEY: SECRET } }).open({
    tools,
    replies: [calls("own", "ai"), "Ok."],
  });
  await run(await create(), "Go");
  expect(results_in(model.requests[1]).map(({ output }) => output.type)).toEqual(["text", "text"]);
  expect(JSON.stringify(model.requests).toLowerCase()).not.toContain(SECRET);
});

test("read_result pages the text", async () => {
  const text = Array.from({ length: 400 }, (_, n) => `"line" ${n}`).join("\n");
  const tools = { look: action(() => ({ text }), { for_model: (output) => output.text }) };
  const read_on = calls({ name: "read_result", input: { call_id: "c1", offset: 2000 } });
  const { create, model } = host({
    tools,
    max_result_bytes: 1000,
    replies: [calls({ name: "look", id: "c1" }), read_on, "Ok."],
  });
  await run(await create(), "Go");
  const [cut, page] = results_in(model.requests[2]).map(({ output }) => output.value);
  expect(cut).toContain(`of ${text.length} characters are cut`);
  expect(page.slice(0, 500)).toBe(text.slice(2000, 2500));
});

test("a schema goes to the model without its obvious rules, which still hold", async () => {
  const input = z.object({ minLength: z.string().min(1), list: z.array(z.object({ n: z.int().min(2) })).min(1) });
  const { create, call, model } = host({ tools: { look: action(() => 1, { input }) }, replies: ["Ok."] });
  await run(await create(), "Go");
  const item = { type: "object", properties: { n: { type: "integer", minimum: 2 } }, required: ["n"] };
  expect(model.requests[0].tools.find(({ name }) => name === "look").inputSchema).toEqual({
    type: "object",
    properties: { minLength: { type: "string" }, list: { type: "array", items: item } },
    required: ["minLength", "list"],
  });
  await expect(call("look", { minLength: "", list: [] })).rejects.toMatchObject({ code: "INVALID_TOOL_INPUT" });
});
