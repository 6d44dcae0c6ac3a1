// Requests through each provider's real package, which the checks of its API must pass.
import { scripted_model } from "@downcity/agent/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { action, calls, host, outcomes, plugin, run } from "../support/index.ts";
import { anthropic_stream, anthropic_text, provider_server, refusal } from "../support/provider-server.ts";
import { bound_signature, refusal_of } from "../support/strict/index.ts";
import { PROVIDERS, strict_model } from "../support/strict/models.ts";
import { marks_in, objects_in } from "../support/strict/rules.ts";

async function strict(provider, replies, options = {}, id = undefined) {
  const model = strict_model(provider, scripted_model(replies), id);
  return { ...model, session: await host({ model, instruction: "Be brief.", ...options }).create() };
}

const union = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("move"), to: z.tuple([z.number(), z.number()]) }),
  z.object({ kind: z.literal("say"), text: z.string(), loud: z.boolean().optional() }),
]);
const point = {
  type: "array",
  items: [{ type: "number" }, { $ref: "#/properties/at/items/0" }],
  additionalItems: false,
};
const tools = {
  act: action(() => "Done.", { input: union }),
  both: action(() => "Done.", { input: z.intersection(z.object({ a: z.string() }), z.object({ b: z.string() })) }),
  "1password": action(() => "Done.", {
    input: { type: "object", properties: { at: point, tags: { type: "array" }, $filter: { type: "string" } } },
  }),
  bare: action(() => "Done.", { input: { type: "object" } }),
};
const reminder = plugin("remind", { before_step: () => ({ reminder: "Mind the tests." }) });

describe.for(Object.keys(PROVIDERS))("%s", (provider) => {
  test("takes unions, tuples, odd names, a reminder and an output beside tools; the original schema validates", async () => {
    const first = calls(
      { name: "act", input: { kind: "move", to: [1, 2] }, id: "functions.act:0" },
      { name: "act", input: { kind: "move", text: "Hi" } },
      { name: provider === "google" ? "_1password" : "1password", input: { $filter: "x" } },
    );
    const { session, bodies } = await strict(provider, [first, '{"at":[1,2]}'], { tools, plugins: [reminder] });
    const output = z.object({ at: z.tuple([z.number(), z.number()]), note: z.string().optional() });
    const result = await run(session, "Go", { output });
    expect(result).toMatchObject({ success: true, output: { at: [1, 2] } });
    expect(outcomes(result)).toEqual(["ok", "INVALID_TOOL_INPUT", "ok"]);
    expect([...objects_in(bodies[0])].find((node) => node.properties?.kind)).toMatchObject({
      description: 'Give the fields of one of these: { kind: "move", to } | { kind: "say", text, loud? }',
      properties: { kind: { enum: ["move", "say"] }, to: { prefixItems: [{}, {}] }, text: { type: "string" } },
      required: ["kind"],
    });
  });

  test("gets cache marks if it serves Claude, and keeps nothing if it is a Responses API", async () => {
    const { session, bodies, modelId } = await strict(provider, [calls("bare"), "Ok."], { tools });
    await run(session, "Go");
    const marks = (body) => [...marks_in(body), ...objects_in(body).filter((node) => node.cachePoint)].length;
    expect(bodies.map(marks)).toEqual(modelId.includes("claude") ? [2, 2] : [0, 0]);
    expect(bodies[1].store).toBe(bodies[1].input ? false : undefined);
  });
});

test("the checks refuse what they are there for", () => {
  const user = { role: "user", content: [{ type: "text", text: "Hi" }] };
  const call = { role: "assistant", content: [{ type: "tool_use", id: "a", name: "t", input: {} }] };
  const marked = { role: "user", content: Array(5).fill({ ...user.content[0], cache_control: {} }) };
  const tool = (input_schema) => ({ messages: [user], tools: [{ name: "t", input_schema }] });
  const gemini_call = { role: "model", parts: [{ functionCall: { name: "t" } }] };
  for (const [path, body, message] of [
    ["/messages", { messages: [user, call, user] }, "without results"],
    ["/messages", { messages: [{ role: "user", content: [{ type: "text", text: " " }] }] }, "non-whitespace"],
    ["/messages", { messages: [marked] }, "maximum of 4"],
    ["/messages", tool({ type: "object", anyOf: [] }), "top level"],
    ["/messages", tool({ type: "object", properties: { at: point } }), "2020-12"],
    ["/messages", { messages: [user], system: [{ text: "\ud83d" }] }, "surrogate"],
    ["/responses", { input: [{ type: "function_call", name: "t", call_id: "a" }] }, "No tool output"],
    ["/chat/completions", { messages: [{ role: "tool", tool_call_id: "a" }] }, "corresponding call"],
    ["/gemini-3:generateContent", { contents: [{ role: "user", parts: [{ text: "Hi" }] }, gemini_call] }, "signature"],
  ]) {
    expect(refusal_of(path, JSON.stringify({ max_tokens: 1, ...body }))?.message).toContain(message);
  }
});

test("an output is enforced on a compatible server when there are no tools, and on old Gemini only then", async () => {
  const output = z.object({ n: z.number() });
  const plain = await strict("openai-compatible", ['{"n":1}'], {
    plugins: [plugin("none", { before_step: () => ({ tools: [] }) })],
  });
  await run(plain.session, "Go", { output });
  expect(plain.bodies[0].response_format).toEqual({ type: "json_object" });
  const old = await strict("google", ['{"n":1}'], {}, "gemini-2.5-flash");
  expect((await run(old.session, "Go", { output })).output).toEqual({ n: 1 });
});

describe("thinking that is bound to what precedes it", () => {
  const STEPS = 24;
  /** Thinks and calls a tool at each step. */
  function thinker() {
    let step = 0;
    return (_, body) => {
      if (JSON.stringify(body).includes("Summarise this conversation")) return anthropic_text("So far, reading.");
      if (++step > STEPS) return anthropic_text("Finished.");
      const signature = { type: "signature_delta", signature: bound_signature(body) };
      const thinking = [{ type: "thinking", thinking: "" }, { type: "thinking_delta", thinking: "Hm." }, signature];
      const usage = { input_tokens: Math.ceil(JSON.stringify(body).length / 4), output_tokens: 5 };
      return anthropic_stream(
        [thinking, [{ type: "tool_use", id: `t${step}`, name: "t", input: {} }]],
        "tool_use",
        usage,
      );
    };
  }
  const changes = {
    nothing: { clear_history: false },
    "a reminder": { plugins: [reminder] },
    "a compaction": { context_window: 8000, clear_history: false },
    "a clearing": { context_window: 11_000 },
  };
  const routes = [
    ["anthropic", "claude-opus-5-5", {}, true],
    ["anthropic", "claude-fable-5-1", { reasoning: "high" }, true],
    ["anthropic", "claude-sonnet-5-5", { reasoning: "none" }, false],
    ["vertex-claude", "claude-opus-5-5", {}, false],
  ];

  test.for(Object.keys(changes).flatMap((change) => routes.map((route) => [change, ...route])))(
    "%s on %s %s",
    async ([change, provider, id, model_settings, drops]) => {
      const { options, bodies, refused } = await provider_server(thinker());
      const model = PROVIDERS[provider](options, id);
      const tools = { t: action(() => "word ".repeat(300)) };
      const session = await host({ model, model_settings, tools, ...changes[change] }).create();
      const { text, events } = await run(session, "Go");
      expect(text).toBe("Finished.");
      expect(events.some(({ type }) => type === "compaction")).toBe(change === "a compaction");
      const refusals = refused.splice(0);
      expect(refusals.length > 0).toBe(!drops && change !== "nothing");
      // Only a reminder changes every request.
      if (change !== "a reminder") expect(refusals.length).toBeLessThan(STEPS / 3);
      if (refusals.length === 0) expect(JSON.stringify(bodies.at(-1))).toContain("bound-");
      if (model_settings.reasoning === "high") expect(bodies[0].output_config).toEqual({ effort: "high" });
    },
  );
});

test.for([
  ["bedrock", undefined, {}, 64_000],
  ["bedrock", undefined, { max_output_tokens: 99 }, 99],
  ["bedrock", "us.amazon.nova-pro-v1:0", {}, undefined],
  ["anthropic", "kimi-k2.5", {}, 64_000],
  ["anthropic", "unheard-of", {}, 32_000],
])("the output limit of %s %s with %j", async ([provider, id, model_settings, limit]) => {
  const { session, bodies } = await strict(provider, ["Ok."], { model_settings }, id);
  await run(session, "Go");
  expect(bodies[0].max_tokens ?? bodies[0].inferenceConfig?.maxTokens).toBe(limit);
});

test("an output limit that is too high gives way to the one that the provider names", async () => {
  const too_high = refusal(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]");
  const { options, bodies } = await provider_server([too_high, anthropic_text("A"), anthropic_text("B")]);
  const session = await host({ model: PROVIDERS.anthropic(options, "modest") }).create();
  expect([(await run(session, "One")).text, (await run(session, "Two")).text]).toEqual(["A", "B"]);
  expect(bodies.map(({ max_tokens }) => max_tokens)).toEqual([32_000, 8192, 8192]);
});

test("a provider's warning is logged once", async () => {
  const { options } = await provider_server(() => anthropic_text("Ok."));
  const logged = [];
  const settings = {
    model_settings: { seed: 1 },
    on_log: ({ level, message }) => level === "warn" && logged.push(message),
  };
  const session = await host({ model: PROVIDERS.anthropic(options), ...settings }).create();
  await run(session, "One");
  await run(session, "Two");
  expect(logged).toEqual(["anthropic.messages/claude-sonnet-4-5: seed (unsupported)"]);
});
