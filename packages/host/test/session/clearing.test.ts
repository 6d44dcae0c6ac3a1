import { afterEach, expect, test, vi } from "vitest";
import {
  action,
  calls,
  expect_valid,
  host,
  is_summary,
  outcomes,
  plugin,
  project,
  provider_error,
  results_in,
  run,
  user_texts,
} from "../support/index.ts";

afterEach(() => vi.useRealTimers());

const text = (request) => JSON.stringify(request.prompt);
const look = action(({ n }) => `result-${n}. ${"data ".repeat(800)}`, { read_only: true });
const looks = (count, from = 0) =>
  Array.from({ length: count }, (_, n) => ({
    text: `Remark ${from + n}.`,
    calls: [{ name: "look", input: { about: `thing ${from + n}`, n: from + n } }],
  }));
const is_cleared = (request) => text(request).includes("<cleared>");

test("old steps leave in batches, as lines that the model can read again, and the history stays whole", async () => {
  const read_back = (request) => {
    const step = Number(/(\d+) "Remark 2\." look\(thing 2\)/.exec(user_texts(request).join("\n"))[1]);
    return calls({ name: "read_result", input: { step } });
  };
  const { create, model } = host({ tools: { look }, replies: [...looks(70), read_back, "Done."] });
  const session = await create();
  await run(session, "Look at everything.");

  const { requests } = model;
  for (const request of requests) expect_valid(request);
  const shrinks = requests.filter((request, n) => n > 0 && text(request).length < text(requests[n - 1]).length);
  expect(shrinks.length).toBeGreaterThan(1);
  expect(shrinks.length).toBeLessThan(6);
  for (const request of shrinks) expect(results_in(request)).toHaveLength(10);
  expect(text(requests[70])).not.toContain("result-2.");
  expect(user_texts(requests[70])[0]).toBe("Look at everything.");
  expect(results_in(requests[71]).at(-1).output.value).toMatch(/Remark 2\..*"n":2.*result-2\. (data ){800}$/s);
  expect(JSON.stringify(await session.messages())).toContain("result-2.");
});

test.each([
  ["`clear_history: false`", { clear_history: false, tools: { look } }],
  ["results so short that it would not pay", { tools: { look: action(() => "ok") } }],
])("nothing is cleared with %s", async (_, options) => {
  const { create, model } = host({ ...options, replies: [...looks(45), "Done."] });
  await run(await create(), "Go");
  expect(results_in(model.requests.at(-1))).toHaveLength(45);
});

test("it happens at once when the provider's cache has expired anyway, and holds after a restart and in a fork", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  const { open } = project();
  const first = open({ tools: { look }, replies: [...looks(14), "Seen.", "Soon.", "Late."] });
  const session = await first.create("s");
  await run(session, "One");
  await run(session, "Two");
  vi.setSystemTime(Date.now() + 3_600_000);
  await run(session, "Three");
  expect(first.model.requests.slice(-2).map(is_cleared)).toEqual([false, true]);
  await first.agent.dispose();

  const second = open({ tools: { look }, replies: ["Ok.", "Ok."] });
  const reopened = await second.get("s");
  await run(await reopened.fork(), "Four");
  await run(reopened, "Four");
  const { prompt } = first.model.requests.at(-1);
  for (const request of second.model.requests) expect(request.prompt.slice(0, prompt.length)).toEqual(prompt);
});

test("a file that is still being edited stays, with its edits, until the work moves on", async () => {
  const read = (file_path) => calls({ name: "read", input: { file_path } });
  const edit = (n) =>
    calls({ name: "edit", input: { file_path: "live.txt", edits: [{ old_text: `v${n};`, new_text: `v${n + 1};` }] } });
  const work = Array.from({ length: 10 }, (_, n) => [...looks(4, n * 4), edit(n)]).flat();
  const { create, model } = project({ "live.txt": "v0; LIVE TEXT", "idle.txt": "IDLE TEXT" }).open({
    tools: { look },
    replies: [read("live.txt"), read("idle.txt"), ...work, ...looks(50, 100), "Done."],
  });
  await run(await create(), "Go");
  const editing = model.requests[52];
  expect_valid(editing);
  expect(text(editing)).not.toContain("IDLE TEXT");
  expect(text(editing)).toMatch(/<cleared>.*LIVE TEXT.*v1;.*v2;.*v10;/);
  expect(text(model.requests.at(-1))).not.toContain("LIVE TEXT");
});

test("a pinned result, an answer and the reason for a denial are never cleared", async () => {
  const tools = {
    look,
    rules: action(() => "Always use tabs.", { pinned: true }),
    ask: action((_input, { ask }) => ask({ message: "Which colour?" })),
    ship: action(() => "Shipped.", { approval: true }),
  };
  const { create, model } = host({
    tools,
    on_question: () => "Make it teal.",
    on_approval: () => ({ approved: false, reason: "Never on Fridays." }),
    replies: [calls("rules", { name: "look", input: { n: -1 } }), calls("ask", "ship"), ...looks(40), "Done."],
  });
  await run(await create(), "Go");
  const last = model.requests.at(-1);
  expect_valid(last);
  expect(text(last)).toMatch(/Always use tabs\..*Make it teal\..*Never on Fridays\./);
  expect(text(last)).not.toContain("result--1.");
});

test("a full window is cleared with no model call, where that makes room", async () => {
  const { create, model } = host({ context_window: 20_000, tools: { look }, replies: [...looks(20), "Done."] });
  expect((await run(await create(), "Go")).text).toBe("Done.");
  expect(model.requests.some(is_summary)).toBe(false);
  expect(is_cleared(model.requests.at(-1))).toBe(true);
});

test("before_step is told how many messages are cleared", async () => {
  let whole;
  const before_step = ({ messages, cleared }) => {
    whole = messages.slice(cleared).filter(({ role }) => role === "tool").length;
  };
  const replies = [...looks(35), "Done."];
  const { create, model } = host({ tools: { look }, plugins: [plugin("p", { before_step })], replies });
  await run(await create(), "Go");
  expect(whole).toBeLessThan(35);
  expect(results_in(model.requests.at(-1))).toHaveLength(whole);
});

test("a step that does not exist is the model's error", async () => {
  const read = (input) => ({ name: "read_result", input });
  const replies = [calls(read({ step: 0 }), read({ step: 99 }), read({})), "Done."];
  expect(outcomes(await run(await host({ tools: { look }, replies }).create(), "Go"))).toEqual(
    Array(3).fill("INVALID_TOOL_INPUT"),
  );
});

test("a summary is asked for at the end of the cached request, and the user's words outlast every summary", async () => {
  const replies = (request) => (is_summary(request) ? "Summary." : "Ok.");
  const { create, model } = host({ instruction: "Be kind.", tools: { look }, replies });
  const session = await create();
  for (const query of ["Never touch db/.", "Use 中文."]) {
    await run(session, query);
    await session.compact();
  }
  await run(session, "Go on.");
  const [step, summary] = model.requests;
  expect([summary.tools, summary.prompt.slice(0, 2)]).toEqual([step.tools, step.prompt]);
  expect(user_texts(model.requests.at(-1))[0]).toMatch(/Summary\..*Never touch db\/\..*Use 中文\./s);
});

test("if the model calls a tool in place of summarising, it gets a transcript, with cleared steps as lines", async () => {
  const steps = [...looks(40), "Done."];
  const replies = (request) => (!is_summary(request) ? steps.shift() : request.tools ? calls("look") : "Summary.");
  const { create, model } = host({ tools: { look }, replies });
  const session = await create();
  await run(session, "Go");
  await session.compact();
  const transcript = user_texts(model.requests.at(-1))[0];
  expect(transcript).toMatch(/User: Go.*look\(thing 0\).*result-39\./s);
  expect(transcript).not.toContain("result-0.");
  expect(await session.messages()).toHaveLength(82);
});

test("the user's words give way to their summary when the provider has no room for them", async () => {
  let capacity = Infinity;
  const replies = (request) =>
    text(request).length > capacity
      ? { error: provider_error(413, "Too big") }
      : is_summary(request)
        ? "Summary."
        : "Ok.";
  const { create, model } = host({ replies });
  const session = await create();
  await run(session, "word ".repeat(2000));
  await session.compact();
  capacity = 3000;
  expect((await run(session, "Next")).text).toBe("Ok.");
  expect(user_texts(model.requests.at(-1))).toEqual([expect.stringMatching(/Summary\.$/), "Next"]);
});
