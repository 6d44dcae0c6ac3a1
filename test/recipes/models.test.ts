// @module-tag slow
// The recipes that act on prompts and model calls.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { expect, test } from "vitest";
import {
  anthropic_stream,
  anthropic_text,
  provider_server,
  refusal,
} from "../../packages/host/test/support/provider-server.ts";
import {
  action,
  all_stored,
  calls,
  costing,
  for_each_place,
  host,
  named_model,
  project,
  results_in,
  run,
  user_texts,
} from "./support.ts";

const CARD = "4111 1111 1111 1111";

for_each_place((load) => {
  test("budget: not one model call past it, children included", async () => {
    const delegate = action(async (_, { sessions, session }) => {
      const child = await sessions.create({ parent: session });
      return (await run(child, "Work for ever")).stop_reason;
    });
    const replies = (_, index) => costing(calls(index === 0 ? "delegate" : "look"), 100_000);
    const plugins = [await load("budget", { dollars: 1, input_price: 3, output_price: 15 })];
    const { create, model } = host({ plugins, tools: { delegate, look: action(() => "Seen") }, replies });
    const session = await create();
    const result = await run(session, "Go");
    expect(result).toMatchObject({ stop_reason: "limit", usage: { input_tokens: 400_000 } });
    expect(result.error.message).toContain("$1.20");
    expect((await run(session, "More")).stop_reason).toBe("limit");
    await expect(session.compact()).rejects.toMatchObject({ code: "LIMIT_REACHED" });
    expect(model.requests).toHaveLength(4);
  });

  test("router: it chooses for the step about to run", async () => {
    const models = {
      big: named_model("big", [calls("look"), "Done."]),
      small: named_model("small", [calls("missing")]),
    };
    const plugins = [await load("router", { strong: "big", cheap: "small" })];
    const { create } = host({ plugins, models, tools: { look: action(() => "Seen") } });
    const { events } = await run(await create(), "Go");
    expect(events.flatMap((event) => (event.type === "step_finish" ? event.model.id : []))).toEqual([
      "big",
      "small",
      "big",
    ]);
  });

  test("redact-cards: a card number never reaches the log or the provider, summaries included", async () => {
    const place = project({ "orders.csv": `id,card\n1,${CARD}\n2,1234567890123456\n` });
    const tools = {
      fail: action(() => Promise.reject(new Error(`Refused ${CARD}`))),
      count: action(() => ({ n: 4111111111111111 })),
    };
    const replies = [
      calls({ name: "read", input: { file_path: "orders.csv" } }, "fail", "count"),
      "Done.",
      "A summary.",
      "Again.",
    ];
    const { agent, create, model } = place.open({ plugins: [await load("redact-cards")], tools, replies });
    const session = await create();
    const file = { type: "file", media_type: "text/plain", data: new TextEncoder().encode(`né ${CARD}`) };
    await run(session, [{ type: "text", text: `Charge ${CARD} 12 times` }, file]);
    await session.compact();
    await run(session, CARD.replaceAll(" ", "-"));
    await agent.dispose();
    expect(user_texts(model.requests[0])).toEqual(["Charge [card] 12 times", expect.stringContaining("né [card]")]);
    expect(JSON.stringify(model.requests[1])).toMatch(/1234567890123456.*Refused \[card\]/);
    expect(model.requests).toHaveLength(4);
    expect(JSON.stringify(model.requests) + all_stored(place.root)).not.toMatch(/4111\D?1111/);
  });

  test("guardrail: the blocked text is never shown or stored", async () => {
    const place = project();
    const replies = [{ text: ["The code name is Blue", "bird."] }, { text: ["All ", "clear."] }];
    const { agent, create } = place.open({ plugins: [await load("guardrail", { pattern: "bluebird" })], replies });
    const session = await create();
    const blocked = await run(session, "Tell me");
    expect(blocked.text).toBe("[This reply was withheld.]");
    expect((await run(session, "And now?")).text).toBe("All clear.");
    await agent.dispose();
    expect(JSON.stringify(blocked.events) + all_stored(place.root)).not.toContain("Blue");
  });

  test("prune: old results leave the request in batches, and can be read again", async () => {
    const look = (n) => calls({ name: "look", id: `c${n}`, input: { n } });
    const again = calls({ name: "read_result", input: { call_id: "c1", offset: 0 } });
    const { create, model } = host({
      plugins: [await load("prune", { keep: 2 })],
      tools: { look: action(({ n }) => `Result ${n}`) },
      replies: [look(1), look(2), look(3), look(4), again, "Done."],
    });
    await run(await create(), "Go");
    const seen = (step) => results_in(model.requests[step]).map(({ output }) => output.value.slice(0, 8));
    expect(seen(3)).toEqual(["Result 1", "Result 2", "Result 3"]);
    expect(seen(5)).toEqual(["Left out", "Left out", "Result 3", "Result 4", "Result 1"]);
  });

  test("handover: its summary takes the place of the model's", async () => {
    const note = (done) => costing({ text: JSON.stringify({ done: [done], next: ["Test it"] }) }, 7);
    const models = { small: named_model("small", [note("Wrote a.js"), note("Wrote b.js")]) };
    const { create, model } = host({
      plugins: [await load("handover", { model: "small" })],
      models,
      replies: () => "Done.",
    });
    const session = await create();
    for (const query of ["Write a.js, with no semicolons", "Write b.js"]) {
      await run(session, query);
      await session.compact();
    }
    await run(session, "Go on");
    expect(model.requests).toHaveLength(3);
    expect(user_texts(model.requests[2])[0]).toMatch(
      /- Write a.js, with no semicolons\n- Write b.js.*Wrote b.js.*Test it/s,
    );
    expect((await session.info()).usage.input_tokens).toBe(14);
  });

  test("fallback: no provider is sent another's signatures", async () => {
    const thinking = [
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking: "Hm." },
      { type: "signature_delta", signature: "SIGNED" },
    ];
    const call = [{ type: "tool_use", id: "toolu_1", name: "look", input: {} }];
    const first = await provider_server([
      anthropic_stream([thinking, call], "tool_use"),
      refusal(529, "Overloaded"),
      anthropic_text("Back."),
      refusal(401, "Bad key"),
    ]);
    const second = await provider_server([
      [{ choices: [{ delta: { content: "From the second." }, finish_reason: "stop" }] }, "[DONE]"],
    ]);
    const { create } = host({
      model: createAnthropic(first.options)("claude-test"),
      models: { spare: createOpenAICompatible({ ...second.options, name: "other" })("other-test") },
      plugins: [await load("fallback", { model: "spare" })],
      tools: { look: action(() => "Seen") },
    });
    const session = await create();
    expect((await run(session, "Go")).text).toBe("From the second.");
    expect(JSON.stringify(second.bodies)).toContain("Seen");
    expect(JSON.stringify(second.bodies)).not.toMatch(/SIGNED|Hm\./);
    expect((await run(session, "Again")).text).toBe("Back.");
    expect(JSON.stringify(first.bodies[2])).toContain("SIGNED");
    expect((await run(session, "Once more")).error.code).toBe("MODEL_ERROR");
    expect(second.bodies).toHaveLength(1);
  });
});
