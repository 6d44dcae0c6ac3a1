import { createTypeSafeAi } from "@ai-sdk/typesafe-ai";
import { Group, is_decision_model, text_decision } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { Embassy } from "@downcity/federation";
import { expect, test } from "vitest";
import { json_server } from "../../federation/test/server.ts";
import { user_texts } from "../../host/test/support/index.ts";
import { decision_model, member, new_chat, say, soon, statuses, story, texts, under } from "./support.ts";

const NO = [false, 1];
const decisions = async (chat, index = 0) => (await chat.dispatches())[index].decision.member_decisions;

async function after_user(answers, random) {
  const members = Object.keys(answers).map((id) => member(id));
  const model = decision_model((id, trigger) => (trigger === "user" ? answers[id] : NO));
  const { chat } = await new_chat({ members, model, random });
  await say(chat, "hello");
  return { chat, model, chosen: (await chat.dispatches())[0].member_ids };
}

test("one call asks a boolean question for each member", async () => {
  const { model } = await after_user({ a: [true, 1], b: NO });
  const question = (id) => ({ id, type: "boolean", instructions: expect.stringContaining(`"${id}"`) });
  const request = { state: { type: "text", text: expect.any(String) }, questions: [question("a"), question("b")] };
  expect(model.requests).toEqual([request, request]);
  const [user, auto] = model.requests.map(({ questions }) => questions[0].instructions);
  expect(user).toMatch(/names this member.*direct question.*greeting or a presence check/);
  expect(auto).toMatch(
    /By default no.*authorised.*handed.*question.*acknowledgements, open invitations, plans.*waiting on the user/,
  );
  expect(texts(under("Earlier messages", model.requests[1].state.text))).toEqual(["hello"]);
  expect(under("Members", model.requests[0].state.text)[1].description).toBe("The b.");
});

test("the rates at p = 0.4, 0.6 and 0.75 are 0, 4/7 and 1, and false at 0.2 is p = 0.8", async () => {
  const answers = { a: [true, 0.4], b: [true, 0.6], c: [true, 0.75], d: [false, 0.2], e: [false, 0.6] };
  const { chat, chosen } = await after_user(answers, () => 0.57);
  const row = (agent_id, reply_probability, selection_probability, selected) => {
    const [value, probability] = answers[agent_id];
    return { agent_id, value, probability, reply_probability, selection_probability, random_value: 0.57, selected };
  };
  expect(await decisions(chat)).toEqual([
    row("a", 0.4, 0, false),
    row("b", 0.6, expect.closeTo(4 / 7, 12), true),
    row("c", 0.75, 1, true),
    row("d", 0.8, 1, true),
    row("e", 0.4, 0, false),
  ]);
  expect(chosen).toEqual(["b", "c", "d"]);
  expect((await after_user(answers, () => 0)).chosen).toEqual(["b", "c", "d"]);
  expect((await after_user(answers, () => 0.572)).chosen).toEqual(["c", "d"]);
  expect((await after_user(answers, () => 1)).chosen).toEqual(["c", "d"]);
});

test("each member is sampled by itself, so none or many may be chosen", async () => {
  const answers = { a: [true, 0.6], b: [true, 0.6], c: [true, 0.6] };
  const draws = [0.1, 0.9, 0.2];
  expect((await after_user(answers, () => draws.shift())).chosen).toEqual(["a", "c"]);
  expect(await story((await after_user(answers, () => 0.9)).chat)).toEqual(["hello"]);
});

test("after members' replies alone the value decides, and nothing is sampled", async () => {
  const script = [
    { a: [true, 1], b: NO },
    { a: [false, 0.1], b: [true, 0.1] },
    { a: NO, b: NO },
  ];
  const model = decision_model((id) => script[model.requests.length - 1][id]);
  let draws = 0;
  const { chat } = await new_chat({ model, random: () => ++draws / 10 });
  await say(chat, "go");
  expect(await decisions(chat, 1)).toStrictEqual([
    {
      agent_id: "a",
      value: false,
      probability: 0.1,
      reply_probability: 0.9,
      selection_probability: 0,
      selected: false,
    },
    { agent_id: "b", value: true, probability: 0.1, reply_probability: 0.1, selection_probability: 1, selected: true },
  ]);
  expect(draws).toBe(2);
  expect(await story(chat)).toEqual(["go", "a 1", "b 1"]);
});

const b = (value, probability) => ({ question_id: "b", value, probability });
test.each([
  [[]],
  [[b(true)]],
  [[b(true, 1.1)]],
  [[b(false, -0.1)]],
  [[b(true, NaN)]],
  [[b(true, "1")]],
  [[b("yes", 1)]],
  [[b(true, 1), b(false, 1)]],
])("the answers %j for one member fail the whole dispatch", async (answers) => {
  const decision = () => ({ answers: [{ question_id: "a", value: true, probability: 1 }, ...answers] });
  const { chat } = await new_chat({ model: { decision } });
  await say(chat, "go");
  const error = { code: "INVALID_DECISION", message: expect.stringContaining('member "b"') };
  expect(await chat.dispatches()).toMatchObject([{ status: "failed", error }]);
  expect(await story(chat)).toEqual(["go", "dispatch_failed"]);
});

test("a request stops growing with the chat, and keeps both ends of a long message and the latest request", async () => {
  const model = decision_model((id) => [id === "a", 1]);
  const { chat } = await new_chat({ model, max_rounds: 90 });
  await say(chat, `start ${"😀".repeat(50_000)} end`);
  const [middle, last] = [40, 90].map((round) => model.requests[round].state.text);
  expect(last.length).toBeLessThan(middle.length * 1.05);
  expect(last.length).toBeLessThan(6000);
  expect(under("Latest user request", last)[0].text).toMatch(/^start 😀+ \[…\] 😀+ end$/u);
});

test("an Embassy decides, and new input aborts its request", async () => {
  const model = decision_model((id, trigger) => [id === "b" && trigger === "user", 0.9]);
  const { url, requests } = await json_server(({ body }, index) =>
    index > 0 ? [200, model.decision(body)] : undefined,
  );
  const embassy = new Embassy({ federation_url: url, user_token: "token" });
  const decision = (input, signal) => embassy.user.ai.decision({ ...input, model: "jev-latest" }, signal);
  const { chat } = await new_chat({ model: { decision } });
  await chat.prompt({ query: "one" });
  await soon(() => requests.length).toBe(1);
  await say(chat, "two");
  await soon(() => requests[0].response.destroyed).toBe(true);
  expect(await statuses(chat)).toEqual(["superseded", "completed", "completed"]);
  expect(await story(chat)).toEqual(["one", "two", "b 1"]);
  expect(Object.keys(requests[1].body).sort()).toEqual(["model", "questions", "state"]);
});

async function typesafe_chat(answer) {
  const { url, requests } = await json_server(answer);
  const model = createTypeSafeAi({ baseURL: url, apiKey: "key" }).decisionModel("jev-latest");
  const { chat } = await new_chat({ model, random: () => 0.5 });
  await say(chat, "hello");
  return { chat, requests };
}
const nouls = (a, b) => [200, { answers: { a: { type: "noul", noul: a }, b: { type: "noul", noul: b } } }];

test("an AI SDK decision model's probability is P(true), and a 429 is tried again", async () => {
  const script = [
    [429, { message: "slow down" }, { "retry-after": "0" }],
    nouls(0.2, 0.8),
    nouls(0.51, 0.5),
    nouls(0, 0),
  ];
  const { chat, requests } = await typesafe_chat((_request, index) => script[index]);
  expect(await decisions(chat)).toMatchObject([
    { agent_id: "a", value: false, probability: 0.8, reply_probability: 0.2, selected: false },
    { agent_id: "b", value: true, probability: 0.8, reply_probability: 0.8, selected: true },
  ]);
  expect(await story(chat)).toEqual(["hello", "b 1", "a 1"]);
  expect(requests[1].body).toEqual({
    model: "jev-latest",
    state: expect.stringContaining('"text":"hello"'),
    questions: {
      a: { type: "noul", instructions: expect.any(String) },
      b: { type: "noul", instructions: expect.any(String) },
    },
  });
});

test.each([
  [[401, { message: "bad key" }], /401.*bad key\. Check the provider's API key/],
  [nouls(1, 1.5), /from 0 to 1 \(1.5\)/],
  [nouls(1, -0.5), /from 0 to 1 \(-0.5\)/],
  [[200, { answers: { a: { type: "noul", noul: 1 } } }], /no answer for member "b"/],
])("an AI SDK decision model's answer %j fails the dispatch", async (answer, message) => {
  const { chat } = await typesafe_chat(() => answer);
  expect(await chat.dispatches()).toMatchObject([
    { status: "failed", error: { message: expect.stringMatching(message) } },
  ]);
});

test("a text model is refused with the remedy, and text_decision adapts it", async () => {
  const answers = [{ question_id: "a", value: false, probability: 0.9 }, b(true, 0.9)];
  const text = scripted_model([`Here:\n\`\`\`json\n${JSON.stringify({ answers })}\n\`\`\``, "Nobody, I think."]);
  expect(() => new Group({ id: "g", members: [member("a")], model: text })).toThrow(
    /not a text model.*text_decision\(model\)/,
  );
  expect([text, "jev", null, text_decision(text)].map(is_decision_model)).toEqual([false, false, false, true]);

  const { chat } = await new_chat({ model: text_decision(text) });
  await say(chat, "hello");
  expect(under("Questions", user_texts(text.requests[0])[0]).map(({ id }) => id)).toEqual(["a", "b"]);
  expect(await story(chat)).toEqual(["hello", "b 1", "dispatch_failed"]);
  expect((await chat.dispatches())[1].error.message).toMatch(/did not answer in JSON/);
});
