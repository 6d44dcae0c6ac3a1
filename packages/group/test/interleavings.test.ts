import { MemoryStorage } from "@downcity/workspace";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { user_texts } from "../../host/test/support/index.ts";
import { member, new_group, new_workspace, under } from "./support.ts";

const IDS = ["a", "b", "c"];
const kind = (name, fields = {}) => fc.record({ kind: fc.constant(name), ticks: fc.nat(3), ...fields });
const steps = fc.array(
  fc.oneof(
    { weight: 4, arbitrary: kind("prompt") },
    {
      weight: 6,
      arbitrary: kind("decide", {
        which: fc.nat(2),
        ids: fc.subarray([...IDS, ...IDS, ...IDS, "ghost"], { maxLength: 3 }),
      }),
    },
    {
      weight: 6,
      arbitrary: kind("reply", { which: fc.nat(2), how: fc.constantFrom("text", "text", "blank", "error") }),
    },
    { weight: 1, arbitrary: kind("stop") },
    { weight: 1, arbitrary: kind("close") },
  ),
  { minLength: 10, maxLength: 50, size: "max" },
);

/** Runs the steps against a Group whose decisions and replies wait to be released, whatever their signals say. */
async function play(script, workspace) {
  const [decisions, replies, faults, sent, commands] = [[], [], [], [], []];
  const live = { decisions: new Set(), members: new Set() };
  let [draining, count] = [false, 0];
  const hold = (waiting, running, key, signal) => {
    const held = Promise.withResolvers();
    const end = () => running.delete(key);
    running.add(key);
    signal.addEventListener("abort", end);
    waiting.push((value) => {
      end();
      held.resolve(value);
    });
    return held.promise;
  };
  const members = IDS.map((id) =>
    member(id, (request) => {
      if ([...live.members].some((other) => other.id === id)) faults.push(`${id} ran twice at once`);
      return draining ? `reply ${++count}` : hold(replies, live.members, { id }, request.abortSignal);
    }),
  );
  const choose = (input) => {
    if (live.decisions.size + live.members.size > 0) faults.push("two loops at once");
    return draining ? [] : hold(decisions, live.decisions, input, input.abort_signal);
  };
  const { group } = new_group({ members, choose, max_rounds: 3, storage: new MemoryStorage() });
  const chat = await group.sessions.create({ workspace });
  const release = (waiting, which, value) => waiting.splice(-1 - (which % waiting.length), 1)[0]?.(value);
  const reply = (how) => ({ text: `reply ${++count}`, blank: "", error: { error: new Error("no") } })[how];

  for (const step of script) {
    if (step.kind === "prompt") sent.push(chat.prompt({ query: `input ${++count}` }));
    else if (step.kind === "decide") release(decisions, step.which, step.ids);
    else if (step.kind === "reply") release(replies, step.which, reply(step.how));
    else commands.push(chat[step.kind]());
    for (let tick = 0; tick < step.ticks; tick++) await new Promise(setImmediate);
  }
  draining = true;
  for (const finish of decisions) finish(IDS);
  for (const finish of replies) finish(reply("text"));
  const inputs = await Promise.all(sent);
  await Promise.all(commands);
  await chat.idle();
  const seen = {
    messages: await chat.messages(),
    dispatches: await chat.dispatches(),
    checkpoint: await chat.checkpoint(),
  };
  await group.dispose();
  await Promise.all(members.map((agent) => agent.dispose()));
  return { ...seen, inputs, faults, members };
}

test("whatever the timing: one loop, no stale decision starts anybody, and every input is decided on", async () => {
  const workspace = new_workspace({ storage: new MemoryStorage() });
  const met = new Set();
  const property = fc.asyncProperty(steps, async (script) => {
    const { messages, dispatches, checkpoint, inputs, faults, members } = await play(script, workspace);
    for (const { status } of dispatches) met.add(status);
    for (const { reason } of messages) met.add(reason);
    expect(faults).toEqual([]);
    expect(checkpoint).toEqual({ status: "idle", member_ids: [], pending_message_ids: [] });
    expect(messages.filter(({ sender_type }) => sender_type === "user")).toEqual(inputs);

    const final = dispatches.filter(({ status }) => status !== "superseded");
    for (const { id } of inputs) expect(final.some((dispatch) => dispatch.pending_message_ids.includes(id))).toBe(true);
    for (const { status, member_ids } of dispatches) if (status !== "completed") expect(member_ids).toEqual([]);

    const replies = messages.filter(({ sender_type }) => sender_type === "agent");
    expect(new Set(replies.map(({ text }) => text)).size).toBe(replies.length);
    for (const { dispatch_id, sender_id } of replies) {
      expect(dispatches.find(({ id }) => id === dispatch_id).member_ids).toContain(sender_id);
    }
    for (const { id, model } of members) {
      const told = model.requests.length > 0 ? user_texts(model.requests.at(-1)) : [];
      expect(told.length).toBeLessThanOrEqual(dispatches.filter(({ member_ids }) => member_ids.includes(id)).length);
      const news = (text) => [
        ...under("Messages new", text),
        ...(text.includes("had it before") ? [] : under("Latest", text)),
      ];
      const numbers = told.flatMap((text) => news(text).map(({ number }) => number)).sort((x, y) => x - y);
      const others = messages.flatMap(({ sender_id }, index) => (sender_id === id ? [] : index + 1));
      expect(numbers).toEqual(others.slice(0, numbers.length));
    }
  });
  await fc.assert(property, { seed: 6, numRuns: 150 });
  expect([...met]).toEqual(expect.arrayContaining(["superseded", "stopped", "failed", "completed", "member_failed"]));
});
