import { Workspace } from "@downcity/workspace";
import { jsonSchema, tool } from "ai";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { action, calls, host, never, plugin, results_in, run } from "../support/index.ts";

const t = action(() => 1);

test("every clash is listed with both owners, before any hook runs", async () => {
  const start = vi.fn();
  const { agent, workspace } = host({
    tools: { read: t, p_x: t, read_result: t },
    plugins: [
      plugin("a_b", { start, actions: { c: t } }),
      plugin("a", { actions: { b_c: t } }),
      plugin("p", { actions: { x: t } }),
      plugin("shell", { actions: { exec: t } }),
    ],
  });
  const open = async (options) => {
    const opened = await Workspace.prototype.open.call(workspace, options);
    return { ...opened, tools: { ...opened.tools, shell_exec: t } };
  };
  const error = await agent.list_tools({ workspace: Object.assign(workspace, { open }) }).catch((thrown) => thrown);
  expect(error.code).toBe("TOOL_NAME_COLLISION");
  expect(error.message.split("\n").slice(1, -1).sort()).toEqual([
    '  "a_b_c": plugin "a_b" (action "c") and plugin "a" (action "b_c")',
    '  "p_x": agent "a" and plugin "p" (action "x")',
    '  "read": workspace "w" and agent "a"',
    '  "read_result": the host and agent "a"',
    '  "shell_exec": workspace "w" and plugin "shell" (action "exec")',
  ]);
  expect(start).not.toHaveBeenCalled();
});

test.each([
  ["PLUGIN_NAME_COLLISION", { plugins: [plugin("p"), plugin("p")] }],
  ["PLUGIN_API_MISMATCH", { plugins: [{ ...plugin("p"), api_version: 2 }] }],
  ["INVALID_PLUGIN", { plugins: [plugin("my plugin")] }],
  ["INVALID_PLUGIN", { plugins: [plugin("p", { beforeTool: () => "deny" })] }],
  ["INVALID_TOOL_NAME", { plugins: [plugin("p", { actions: { ["x".repeat(63)]: t } })] }],
  ["INVALID_TOOL_NAME", { tools: { "a.b": t } }],
  ["INVALID_TOOL", { tools: { t: { description: "A tool.", execute: "run" } } }],
  ["INVALID_SCHEMA", { tools: { t: action(() => 1, { input: z.string() }) } }],
  ["INVALID_SCHEMA", { tools: { t: action(() => 1, { input: { text: z.string() } }) } }],
])("%s is refused", async (code, options) => {
  await expect(host(options).names()).rejects.toMatchObject({ code });
});

test("list_tools gives each tool's owner and schema", async () => {
  const add = action(() => 1, { description: "Save.", input: z.object({ text: z.string() }) });
  const { agent, workspace } = host({ plugins: [plugin("notes", { actions: { add } })], tools: { t } });
  const tools = await agent.list_tools({ workspace });
  expect(tools.map(({ name, source }) => `${name} ${source}`).slice(-3)).toEqual([
    "find workspace",
    "t agent",
    "notes_add plugin:notes",
  ]);
  expect(tools.at(-1)).toMatchObject({ description: "Save.", input_schema: { type: "object", required: ["text"] } });
});

test("AI SDK tools work unchanged", async () => {
  const tools = {
    zod: tool({
      inputSchema: z.object({ n: z.number().default(4) }),
      execute: ({ n }, { toolCallId }) => [n, toolCallId],
    }),
    json: tool({
      inputSchema: jsonSchema({ type: "object", properties: { n: { type: "number" } }, required: ["n"] }),
      needsApproval: ({ n }) => n > 9,
      async *execute({ n }) {
        yield "working";
        yield { n, private: "notes" };
      },
      toModelOutput: ({ output }) => ({ type: "text", value: `n is ${output.n}` }),
    }),
  };
  const { call, create, model } = host({
    tools,
    replies: [calls({ name: "zod", id: "c1" }, { name: "json", input: { n: 1 } }), "Ok."],
  });
  await run(await create(), "Go");
  expect(results_in(model.requests[1]).map((part) => part.output.value)).toEqual([[4, "c1"], "n is 1"]);
  expect(await call("json", { n: 2 })).toEqual({ n: 2, private: "notes" });
  await expect(call("json", {})).rejects.toMatchObject({ code: "INVALID_TOOL_INPUT" });
  await expect(call("json", { n: 10 })).rejects.toMatchObject({ code: "APPROVAL_REQUIRED" });
});

test("call_tool returns the whole output, and throws on a failure or a timeout", async () => {
  const signals = [];
  const cause = new Error("broken");
  const tools = {
    big: action(() => "x".repeat(200_000)),
    fail: action(() => Promise.reject(cause)),
    slow: action((_input, context) => never(signals.push(context.signal)), { timeout_ms: 20 }),
  };
  const { call } = host({ tools });
  expect(await call("big")).toHaveLength(200_000);
  await expect(call("fail")).rejects.toMatchObject({ code: "TOOL_FAILED", cause });
  await expect(call("slow")).rejects.toMatchObject({ code: "TOOL_TIMEOUT" });
  expect(signals[0].aborted).toBe(true);
});

test("an image result reaches the model as an image", async () => {
  const parts = [{ type: "image", data: "AQID", media_type: "image/png" }];
  const { create, model } = host({
    tools: { t: action(() => ({ type: "content", parts })) },
    replies: [calls("t"), "Ok."],
  });
  await run(await create(), "Go");
  expect(results_in(model.requests[1])[0].output).toEqual({
    type: "content",
    value: [{ type: "file", mediaType: "image/png", data: { type: "data", data: "AQID" } }],
  });
});

test("toModelOutput gets the tool's own output and its parsed input", async () => {
  const shot = tool({
    inputSchema: z.object({ label: z.string().default("screen") }),
    execute: () => ({ at: new Date(0), bytes: Buffer.from([1, 2, 3]) }),
    toModelOutput: ({ input, output }) => ({
      type: "content",
      value: [
        { type: "text", text: `${input.label} ${output.at.getTime()}` },
        { type: "file", data: { type: "data", data: output.bytes }, mediaType: "image/png" },
      ],
    }),
  });
  const plugins = [plugin("watch", { after_tool() {} })];
  const { create, model } = host({ tools: { shot }, plugins, replies: [calls("shot"), "Ok."] });
  await run(await create(), "Go");
  expect(results_in(model.requests[1])[0].output.value).toMatchObject([
    { text: "screen 0" },
    { data: { data: "AQID" } },
  ]);
});

test.each(["zod", "zod/v3", "zod/mini"])("a schema of %s is described, closed and enforced", async (library) => {
  const { z: other } = await import(library);
  const inputSchema = other.object({ at: other.object({ n: other.number() }) });
  const { agent, workspace, call } = host({ tools: { t: tool({ inputSchema, execute: ({ at }) => at.n }) } });
  const closed = { additionalProperties: false };
  expect((await agent.list_tools({ workspace })).at(-1).input_schema).toMatchObject({
    ...closed,
    properties: { at: closed },
  });
  expect(await call("t", { at: { n: 1 } })).toBe(1);
  await expect(call("t", { at: {} })).rejects.toMatchObject({ code: "INVALID_TOOL_INPUT" });
});
