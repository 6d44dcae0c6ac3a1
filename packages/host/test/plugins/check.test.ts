import { define_plugin } from "@downcity/plugin-api";
import { tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { action, host, plugin } from "../support/index.ts";

const ran = () => "ran";
const with_action = (more) => plugin("p", { actions: { t: action(ran, more) } });

test.each([
  ['action "t" with an unknown field `needsApproval`', with_action({ needsApproval: true })],
  ["unknown field `parameters`", with_action({ parameters: z.object({}) })],
  ["unknown field `inputSchema`", with_action({ inputSchema: z.object({}), approval: true })],
  ["unknown field `aproval`", plugin("p", { actions: () => ({ t: action(ran, { aproval: true }) }) })],
  ["a list as its `actions`", plugin("p", { actions: [action(ran)] })],
  ["A plugin needs a name", define_plugin({})],
])("a plugin is refused: %s", async (message, faulty) => {
  const { agent, call } = host({ plugins: [faulty] });
  await expect(call("p_t")).rejects.toMatchObject({
    code: "INVALID_PLUGIN",
    message: expect.stringContaining(message),
  });
  await expect(agent.dispose()).resolves.toBeUndefined();
});

test("an AI SDK tool and an instance of a class serve as actions", async () => {
  class Counter {
    description = "Counts.";
    step = 2;
    #count = 0;
    approval() {
      return this.#count > 0;
    }
    execute() {
      this.#count += this.step;
      return this.#count;
    }
  }
  const actions = { ai: tool({ inputSchema: z.object({}), execute: ran }), count: new Counter() };
  const { call } = host({ plugins: [plugin("p", { actions })] });
  expect([await call("p_ai"), await call("p_count")]).toEqual(["ran", 2]);
  await expect(call("p_count")).rejects.toMatchObject({ code: "APPROVAL_REQUIRED" });
});

test("storage refuses a Set rather than keep it empty, and keeps the old value", async () => {
  const t = action(async (_, { storage }) => {
    await storage.set("seen", { files: {} });
    const refusal = await storage.set("seen", { files: new Set(["a"]) }).catch((error) => error.message);
    return [refusal, await storage.get("seen")];
  });
  const { call } = host({ plugins: [plugin("p", { actions: { t } })] });
  expect(await call("p_t")).toEqual([expect.stringContaining('"seen" holds a Set'), { files: {} }]);
});

test.each([{ needsApproval: true }, { inputSchema: z.object({}), approval: true }])(
  "an Agent's own tool that would run unasked is refused: %o",
  (more) => expect(() => host({ tools: { t: action(ran, more) } })).toThrow('action "t" with an unknown field'),
);
