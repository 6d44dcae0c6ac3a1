import { expect, test } from "vitest";
import { action, calls, event_of, gate, project, run } from "../../../host/test/support/index.ts";
import { front, manual_model, served, serving, watching } from "../http/support.ts";

const said = ({ messages, text }) =>
  messages
    .flatMap((message) => (message.role === "assistant" ? message.content.map((part) => part.text ?? "") : []))
    .join("") + text;

test("a watch joins a turn in mid-stream, and no view has a gap or anything twice", async () => {
  const { model, reply } = manual_model();
  const wait = gate();
  const slow = action((_, { report }) => report({ stream: "stdout", text: "working" }) ?? wait.pass("ok"));
  const site = await served({ model, tools: { slow } });
  const local = await site.local.create("s");
  const turn = await local.prompt({ query: "Go." });
  const first = await reply();
  first.say("a", "b");
  await event_of(turn, "text_delta");

  const session = await site.remote().sessions.get("s");
  const { views, when } = watching(session);
  const { messages } = await when({ connection: "open", status: "running", turn_id: turn.id, text: "ab" });
  first.say("c");
  first.end("slow");
  await wait.reached;
  const { call_id } = await event_of(turn, "tool_call");
  expect((await when({ text: "", outputs: { [call_id]: "working" } })).messages[0]).toBe(messages[0]);
  await watching(session).when({ text: "", outputs: { [call_id]: "working" } });
  await session.prompt({ query: "More." });
  await when({ queued: [{ content: [{ text: "More." }] }] });

  site.mount(serving(site.local));
  site.drop();
  wait.open();
  const second = await reply();
  second.say("d");
  await when({ text: "d", queued: [] });
  second.end();
  const last = await when({ status: "idle", text: "", result: { success: true } });
  expect([last.messages, last.outputs]).toEqual([await session.messages(), {}]);
  expect([...new Set(views.map(said))]).toEqual(["ab", "abc", "abcd"]);
});

test("a long history comes in pages from its end", async () => {
  const site = await served({
    replies: (_, index) => (index < 700 ? calls("noop") : "Done."),
    tools: { noop: action(() => "", { read_only: true }) },
    max_steps: 1000,
    context_window: 1e9,
  });
  const local = await site.local.create("s");
  const session = await site.remote().sessions.get("s");
  const from_the_start = watching(session);
  await from_the_start.when({ connection: "open" });
  await run(local, "Go.");
  const all = await local.messages();
  expect(await session.messages()).toEqual(all);
  expect(await session.history({ limit: 2, before: 3 })).toEqual({ items: all.slice(1, 3), start: 1, total: 1402 });
  const followed = await from_the_start.when({ result: { success: true } });
  expect(followed.messages).toEqual(all.slice(followed.start));

  const { watch, when } = watching(session, { limit: 10 });
  await when({ start: 1392 });
  await Promise.all([watch.load_earlier(), watch.load_earlier()]);
  site.drop();
  await run(local, "Again.");
  const { messages } = await when({ start: 1382, messages: { length: 22 } });
  expect(messages).toEqual((await local.messages()).slice(1382));
});

test("after a restart a watch shows the approval that waits, and ends when the session is removed", async () => {
  const place = project();
  const tools = { pay: action(() => "ok", { approval: true }) };
  const first = place.open({ tools, replies: [calls("pay")] });
  const { approval_id } = await event_of(await (await first.create("s")).prompt({ query: "Pay." }), "approval_request");
  await first.agent.dispose();
  const site = await front();
  site.mount(serving(place.open({ tools, replies: ["Paid."] })));
  const { sessions } = site.remote();
  const session = await sessions.get("s");
  const { when } = watching(session);
  await when({ status: "paused", approvals: [{ approval_id }] });
  await session.respond({ approval_id, approved: true });
  await when({ status: "idle", approvals: [], result: { text: "Paid." } });
  await sessions.remove("s");
  await when({ connection: "closed", error: { code: "SESSION_NOT_FOUND" } });
});
