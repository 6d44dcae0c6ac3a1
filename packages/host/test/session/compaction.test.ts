import { expect, test } from "vitest";
import {
  action,
  calls,
  expect_valid,
  gate,
  host,
  is_summary,
  project,
  provider_error,
  run,
  user_texts,
} from "../support/index.ts";

const size = (request) => JSON.stringify(request.prompt).length;
const tools = { t: action(() => "r".repeat(300), { read_only: true }) };

test("at every budget, and twice running, no call is parted from its result and the history stays whole", async () => {
  for (let context_window = 50; context_window < 2400; context_window += 47) {
    let steps = 0;
    const replies = (request) =>
      is_summary(request) ? "Summary." : ++steps > 12 ? "Done." : calls(...Array(1 + (steps % 3)).fill("t"));
    const { agent, create, model } = host({ context_window, tools, replies });
    const session = await create();
    const { events, text } = await run(session, "Go");
    await session.compact();
    await session.compact();
    await run(session, "Again");
    expect([text, events.some((event) => event.type === "compaction")]).toEqual(["Done.", true]);
    for (const request of model.requests) expect_valid(request);
    expect(user_texts(model.requests.at(-1))).toEqual([expect.stringContaining("Summary."), "Again"]);
    expect(await session.messages()).toHaveLength(40);
    await agent.dispose();
  }
});

test("the provider's own count starts it, its cost is the turn's, and it holds after a restart", async () => {
  const usage = (input_tokens) => ({ input_tokens, output_tokens: 1 });
  const { open } = project();
  const first = open({
    replies: [
      { text: "Long.", usage: usage(120_000) },
      { text: "Summary.", usage: usage(9) },
      { text: "Ok.", usage: usage(19) },
    ],
  });
  const session = await first.create("s");
  await run(session, "One");
  expect(await run(session, "Two")).toMatchObject({ text: "Ok.", usage: { total_tokens: 30 } });
  expect(user_texts(first.model.requests[1])).toEqual(["One", "Two", expect.stringContaining("Summarise")]);
  await first.agent.dispose();
  const second = open({ replies: ["Fine."] });
  await run(await second.get("s"), "Three");
  expect(user_texts(second.model.requests[0])).toEqual([expect.stringContaining("Summary."), "Two", "Three"]);
});

test("a history too long even to summarise at once is summarised in pieces, after an overflow error", async () => {
  let capacity = Infinity;
  const seen = new Set();
  const { create, model } = host({
    context_window: 1e6,
    replies(request) {
      if (size(request) > capacity) throw provider_error(400, "prompt is too long: 9 tokens > 5 maximum");
      if (is_summary(request)) for (const [fact] of user_texts(request)[0].matchAll(/fact\d+/g)) seen.add(fact);
      return is_summary(request) ? "Summary." : "Ok.";
    },
  });
  const session = await create();
  for (let n = 0; n < 30; n++) await run(session, `fact${n} ${"filler ".repeat(200)} fact${n}`);
  capacity = 4000;
  expect(await run(session, "Go on")).toMatchObject({ success: true, text: "Ok." });
  expect(seen.size).toBe(30);
  expect(user_texts(model.requests.at(-1)).at(-1)).toBe("Go on");
});

test("a prompt larger than the window fails its own turn, and no later one", async () => {
  const replies = (request) => (size(request) > 5000 ? { error: provider_error(413, "Too big") } : "Ok.");
  const session = await host({ replies }).create();
  expect((await run(session, "word ".repeat(9000))).error.code).toBe("CONTEXT_OVERFLOW");
  expect((await run(session, "Next")).success).toBe(true);
});

test("an attachment that is too heavy costs none of the history", async () => {
  const replies = (request) => (size(request) > 5000 ? { error: provider_error(413, "Too big") } : "Ok.");
  const { create, model } = host({ replies });
  const session = await create();
  await run(session, "One");
  expect((await run(session, [{ type: "image", data: "AAAA".repeat(2000), media_type: "image/png" }])).success).toBe(
    false,
  );
  expect((await run(session, "Two")).success).toBe(true);
  expect(user_texts(model.requests.at(-1))).toEqual(["One", expect.stringContaining("left out"), "Two"]);
});

test.each(["length", "content-filter"])(
  "a summary that ends with %s does not replace the facts",
  async (finish_reason) => {
    const model_settings = { max_output_tokens: 20 };
    const { create, model } = host({ model_settings, replies: ["Noted.", { text: "I", finish_reason }, "Ok."] });
    const session = await create();
    await run(session, "The code is 4711.");
    await session.compact();
    await run(session, "Well?");
    expect(model.requests[1].maxOutputTokens).toBeUndefined();
    expect(user_texts(model.requests[2])[0]).toContain("4711");
  },
);

test("a prompt or a result whose text the provider refuses blocks no later turn", async () => {
  const refuses = (request) => JSON.stringify(request.prompt).includes("forbidden");
  const replies = (request) =>
    refuses(request)
      ? { error: provider_error(400, "Against policy") }
      : user_texts(request).at(-1) === "Look"
        ? calls("bad")
        : "Ok.";
  const { create, model } = host({ replies, tools: { bad: action(() => "forbidden") } });
  const session = await create();
  const outcomes = [];
  for (const query of ["One", "forbidden", "Two", "Look", "Three"]) outcomes.push((await run(session, query)).success);
  expect(outcomes).toEqual([true, false, true, false, true]);
  expect(user_texts(model.requests.at(-1))).toEqual([
    "One",
    expect.stringContaining("left out"),
    "Two",
    "Look",
    "Three",
  ]);
  expect_valid(model.requests.at(-1));
});

test("a request that no summary can make fit fails with the cause", async () => {
  const replies = (request) => (is_summary(request) ? "" : { error: provider_error(400, "context_length_exceeded") });
  expect((await run(await host({ replies }).create(), "Go")).error.code).toBe("CONTEXT_OVERFLOW");
});

test("a compaction asked for in a step is made after it, and its failure is not the turn's", async () => {
  const held = gate();
  const replies = [() => held.pass(calls("t")), { error: provider_error(403, "No") }, "Summary.", "Done."];
  const { create, model } = host({ tools, replies });
  const session = await create();
  const turn = await session.prompt({ query: "Go" });
  await held.reached;
  await Promise.all([session.compact(), session.compact()]);
  expect(model.requests).toHaveLength(1);
  held.open();
  expect((await turn.finished).text).toBe("Done.");
  expect(model.requests[3].prompt).toHaveLength(1);
});
