import { expect, test } from "vitest";
import {
  action,
  calls,
  event_of,
  expect_valid,
  host,
  is_summary,
  plugin,
  project,
  run,
  user_texts,
} from "../support/index.ts";

const texts = async (session) => (await session.messages()).map(({ content }) => content?.[0].text);
const echo = (request) =>
  is_summary(request) ? `Summary of ${user_texts(request).length}.` : `Re ${user_texts(request).at(-1)}`;

test("a prompt replaces an earlier one for the model and for every reader, and the log keeps both", async () => {
  const { open } = project();
  const { agent, workspace, create, model } = open({ replies: echo });
  const session = await create("s");
  for (const id of ["a", "b", "c"]) await run(session, id, { id });
  const last_reply = (await session.messages()).at(-1).id;

  await run(session, "b2", { replaces: "b" });
  expect(user_texts(model.requests.at(-1))).toEqual(["a", "b2"]);
  // The first version's id goes on naming the prompt, and a repeat changes nothing.
  for (const _ of [1, 2]) await run(session, "b3", { id: "b3", replaces: "b" });
  expect(model.requests).toHaveLength(5);
  expect(await texts(session)).toEqual(["a", "Re a", "b3", "Re b3"]);
  for (const replaces of ["c", last_reply, "none"])
    await expect(session.prompt({ query: "x", replaces })).rejects.toMatchObject({ code: "MESSAGE_NOT_FOUND" });

  expect(await texts(await session.fork({ message_id: last_reply }))).toEqual(["a", "Re a", "b", "Re b", "c", "Re c"]);
  expect(await texts(await session.fork())).toEqual(["a", "Re a", "b3", "Re b3"]);
  const elsewhere = host();
  const lines = await agent.sessions.export("s", { workspace });
  const imported = await elsewhere.agent.sessions.import(lines, { workspace: elsewhere.workspace });
  expect(await imported.messages()).toEqual(await session.messages());
  expect(await (await open().get("s")).messages()).toEqual(await session.messages());
});

test("a summary of replaced messages goes with them, and an earlier one stands again", async () => {
  let summaries = 0;
  const { create, model } = host({ replies: (request) => (is_summary(request) ? `Summary ${++summaries}.` : "Yes.") });
  const session = await create();
  await run(session, "a", { id: "a" });
  await session.compact();
  await run(session, "b", { id: "b" });
  await session.compact();
  await run(session, "c");

  await run(session, "b2", { replaces: "b" });
  expect(user_texts(model.requests.at(-1))).toEqual([expect.stringContaining("Summary 1."), "b2"]);
  await run(session, "a2", { replaces: "a" });
  expect(user_texts(model.requests.at(-1))).toEqual(["a2"]);
});

test("it stops a turn that waits, also after a restart, unless a hook rejects it", async () => {
  const { open } = project();
  const tools = { pay: action(() => "paid", { approval: true }) };
  const first = open({ tools, replies: [calls("pay")] });
  await event_of(await (await first.create("s")).prompt({ query: "Pay", id: "a" }), "approval_request");
  await first.agent.dispose();

  const plugins = [plugin("p", { before_prompt: ({ query }) => (query === "Rude" ? { reject: "No." } : undefined) })];
  const { get, model } = open({ tools, plugins, replies: ["Fine."] });
  const session = await get("s");
  await expect(session.prompt({ query: "Rude", replaces: "a" })).rejects.toMatchObject({ code: "PROMPT_REJECTED" });
  expect(await session.approvals()).toHaveLength(1);
  await run(session, "Do not pay", { replaces: "a" });
  expect(await session.approvals()).toEqual([]);
  expect(await texts(session)).toEqual(["Do not pay", "Fine."]);
  expect_valid(model.requests[0]);
});
