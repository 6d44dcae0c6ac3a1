import { scripted_model } from "@downcity/agent/testing";
import { MemoryStorage } from "@downcity/workspace";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import {
  action,
  expect_valid,
  is_summary,
  plugin,
  project,
  provider_error,
  run,
  user_texts,
} from "../support/index.ts";

const OPERATIONS =
  `prompt prompt prompt limited stop compact fork reopen close env model plugin approve refuse resume settle
  command answer answer answer`.split(/\s+/);
const REPLIES =
  "text text calls calls calls gated asking asking child child empty reasoning retryable fatal overflow length".split(
    " ",
  );

const ticks = async (count) => {
  for (let n = 0; n < count; n++) await (n % 4 === 3 ? new Promise(setImmediate) : undefined);
};

test("whatever happens in whatever order, each request is valid, each input and answer is used once, and a fork has the state of its time", {
  timeout: 600_000,
}, async () => {
  const operations = fc.array(fc.tuple(fc.constantFrom(...OPERATIONS), fc.nat(24), fc.boolean()), {
    minLength: 5,
    maxLength: 40,
    size: "max",
  });
  const script = fc.array(fc.tuple(fc.constantFrom(...REPLIES), fc.nat(12)), { maxLength: 60, size: "max" });
  const numRuns = Number(process.env.DOWNCITY_PROPERTY_RUNS ?? 150);
  await fc.assert(fc.asyncProperty(operations, script, fc.boolean(), fc.boolean(), scenario), {
    seed: 20270102,
    numRuns,
  });
});

async function scenario(operations, script, small_window, shared) {
  const requests = [];
  const ran = [];
  const remaining = [...script];
  let serial = 0;
  const reply = async (request) => {
    requests.push(request);
    const is_held_back = (is_summary(request) || !request.tools) && remaining[0]?.[0] === "counted";
    const [kind, delay] = (!is_held_back && remaining.shift()) || ["text", 0];
    await ticks(delay);
    const call = (name) => ({ name, input: { n: serial++, delay } });
    const step = {
      text: { text: "Text." },
      calls: { text: "Calling.", calls: ["look", "look", "change", "extra_t", "unknown"].slice(delay % 3).map(call) },
      gated: { calls: ["pay", "look", "pay"].map(call) },
      asking: { calls: ["count", "ask", "count"].map(call) },
      counted: { calls: [call("counted")] },
      child: { calls: ["task", "task", "count"].map(call) },
      empty: {},
      reasoning: { reasoning: "Hm." },
      retryable: { error: provider_error(503, "Busy") },
      fatal: { error: provider_error(400, "Bad") },
      overflow: { error: provider_error(400, "prompt is too long") },
      length: { text: "Cut", calls: [call("change")], finish_reason: "length" },
    }[kind];
    return { ...step, usage: { input_tokens: 0, output_tokens: 1 } };
  };
  const tool = (extras) => action(({ n, delay }) => ran.push(n) && ticks(delay).then(() => "r".repeat(200)), extras);
  const tools = { look: tool({ read_only: true }), change: tool(), pay: tool({ approval: true }) };
  const used = [];
  const ask = async (n, context) => `${used.push(await context.ask({ message: `question-${n}` }))}`;
  tools.ask = action(({ n }, context) => ask(n, context), { repeatable: true });
  tools.task = action(
    async ({ n }, { sessions, session }) => {
      const child = await sessions.create({ id: `child-${n}`, parent: session });
      return (await run(child, "Work", { id: "work" })).stop_reason;
    },
    { repeatable: true, read_only: true },
  );
  tools.count = action((_, { session_storage }) => session_storage.update("count", (count = 0) => count + 1));
  tools.counted = action(async (_, { session_storage }) => (await session_storage.get("count")) ?? 0);
  const asker = plugin("asker", {
    commands: { ask: { description: "", run: async (n, context) => ({ text: await ask(n, context) }) } },
  });
  const extra = plugin("extra", { actions: { t: tool() } });
  const { open } = project({}, { storage: Object.assign(new MemoryStorage(), { shared }) });
  const reopen = () =>
    open({ tools, plugins: [asker], replies: reply, retry_delay_ms: 0, context_window: small_window ? 500 : 1e6 });

  let host = reopen();
  let session = await host.create("s");
  const accepted = [];
  const pending = [];
  const forks = [];
  const prompt = async (limits) => {
    const query = `input-${serial++}`;
    const turn = await session.prompt({ query, limits });
    accepted.push(query);
    turns.push(turn);
  };
  const turns = [];
  const answer = async (approved) => {
    for (const { approval_id } of await session.approvals())
      await session.respond({ approval_id, approved }).catch(only(/^APPROVAL_/));
  };
  /** Counts the starts and ends of what may stop an asker. An answer that none follows must be used. */
  let interruptions = 0;
  const answers = [];
  const answer_questions = async () => {
    const since = interruptions;
    for (const { question_id, message } of await session.questions())
      await session
        .answer({ question_id, value: message })
        .then(() => answers.push({ message, since }), only(/^QUESTION_NOT_FOUND/));
  };
  const perform = {
    command: () =>
      void session
        .command({ name: "ask", args: `${serial++}` })
        .catch(only(/^(TURN_STOPPED|APPROVAL_PENDING|AGENT_DISPOSED)/)),
    answer: answer_questions,
    prompt: () => prompt(),
    limited: () => prompt({ steps: 2 }),
    stop: () => session.stop(),
    compact: () => void session.compact().catch(() => {}),
    async fork(delay) {
      const messages = await session.messages();
      forks.push((await session.fork({ message_id: messages[messages.length - 1 - (delay % 6)]?.id })).id);
    },
    close: () => session.close(),
    env: () => host.workspace.patch_env({ N: String(serial++) }),
    model: () => session.set({ model: { ...scripted_model(reply), provider: `p${serial++ % 2}` } }),
    plugin: () =>
      void (
        host.agent.plugins.list().length > 1
          ? host.agent.plugins.unregister("extra")
          : host.agent.plugins.register(extra)
      ).catch(only(/^(PLUGIN_N|AGENT_DISPOSED)/)),
    approve: () => answer(true),
    refuse: () => answer(false),
    resume: () => session.resume(),
    settle: () => ticks(80),
    async reopen() {
      await Promise.all(pending);
      await host.agent.dispose();
      host = reopen();
      session = await host.get("s");
    },
  };
  for (const [name, delay, wait] of operations) {
    await ticks(delay);
    const done = perform[name](delay);
    if (["stop", "close", "reopen"].includes(name)) {
      interruptions++;
      done.then(() => interruptions++);
    }
    if (wait || name === "reopen") await done;
    else pending.push(done);
  }
  await Promise.all(pending);
  await answer_questions();
  const due = answers.filter(({ since }) => since === interruptions).map(({ message }) => message);
  // A turn that is carried on after a restart goes no further until all that it had asked is settled.
  await vi.waitFor(
    async () => {
      await Promise.all([answer(true), answer_questions()]);
      expect(used).toEqual(expect.arrayContaining(due));
    },
    { interval: 1, timeout: 10_000 },
  );
  await session.stop();
  await Promise.all(turns.map((turn) => turn.finished));
  remaining.length = 0;
  for (const id of [...forks, "s"]) await expect_usable(await host.get(id), remaining);
  expect(new Set(used).size).toBe(used.length);
  expect(await session.questions()).toEqual([]);
  await expect_usage_summed(host, session);

  for (const request of requests) expect_valid(request);
  for (const request of requests.filter((request) => request.tools)) {
    const inputs = user_texts(request).filter((text) => text.startsWith("input-"));
    expect(new Set(inputs).size).toBe(inputs.length);
  }
  const delivered = (await session.messages()).flatMap((message) =>
    message.role === "user" ? message.content[0].text : [],
  );
  const in_order = accepted.toSorted((a, b) => a.slice(6) - b.slice(6));
  expect(delivered).toEqual([...in_order, "last"]);
  expect(new Set(ran).size).toBe(ran.length);
  await host.agent.dispose();
}

/** The session goes on, and its count is that of its own history. A call that was cut off may have counted. */
async function expect_usable(session, script) {
  script.push(["counted", 0]);
  expect((await run(session, "last")).success).toBe(true);
  const results = (await session.messages()).filter(({ role }) => role === "tool");
  const counts = (error) => results.filter((result) => result.name === "count" && result.error === error).length;
  const count = results.at(-1).output;
  expect(count).toBeGreaterThanOrEqual(counts(undefined));
  expect(count).toBeLessThanOrEqual(counts(undefined) + counts("OUTCOME_UNKNOWN"));
}

/** Each child has ended, and none has used what its parent does not know of. */
async function expect_usage_summed({ agent, workspace, get }, session) {
  const { items } = await agent.sessions.list({ workspace, parent: session, limit: 1000 });
  let tokens = (await session.messages()).reduce((sum, { usage }) => sum + (usage?.output_tokens ?? 0), 0);
  for (const { id } of items) {
    const child = await get(id);
    expect([await child.active_turn(), await child.approvals(), await child.questions()]).toEqual([undefined, [], []]);
    tokens += (await child.info()).usage.output_tokens;
  }
  expect((await session.info()).usage.output_tokens).toBeGreaterThanOrEqual(tokens);
}

const only = (codes) => (error) => expect(error.code).toMatch(codes);
