import { scripted_model } from "@downcity/agent/testing";
import { MemoryStorage } from "@downcity/workspace";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { action, expect_valid, plugin, project, provider_error, run, user_texts } from "../support/index.ts";

const OPERATIONS =
  "prompt prompt prompt limited stop compact fork reopen close env model plugin approve refuse resume settle".split(
    " ",
  );
const REPLIES = "text text calls calls calls gated empty reasoning retryable fatal overflow length".split(" ");

const ticks = async (count) => {
  for (let n = 0; n < count; n++) await (n % 4 === 3 ? new Promise(setImmediate) : undefined);
};

test("whatever happens in whatever order, each request is valid and each accepted input is delivered once", {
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
    const [kind, delay] = remaining.shift() ?? ["text", 0];
    await ticks(delay);
    const call = (name) => ({ name, input: { n: serial++, delay } });
    return {
      text: "Text.",
      calls: { text: "Calling.", calls: ["look", "look", "change", "extra_t", "unknown"].slice(delay % 3).map(call) },
      gated: { calls: ["pay", "look", "pay"].map(call) },
      empty: {},
      reasoning: { reasoning: "Hm." },
      retryable: { error: provider_error(503, "Busy") },
      fatal: { error: provider_error(400, "Bad") },
      overflow: { error: provider_error(400, "prompt is too long") },
      length: { text: "Cut", calls: [call("change")], finish_reason: "length" },
    }[kind];
  };
  const tool = (extras) => action(({ n, delay }) => ran.push(n) && ticks(delay).then(() => "r".repeat(200)), extras);
  const tools = { look: tool({ read_only: true }), change: tool(), pay: tool({ approval: true }) };
  const extra = plugin("extra", { actions: { t: tool() } });
  const { open } = project({}, { storage: Object.assign(new MemoryStorage(), { shared }) });
  const reopen = () => open({ tools, replies: reply, retry_delay_ms: 0, context_window: small_window ? 500 : 1e6 });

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
  const perform = {
    prompt: () => prompt(),
    limited: () => prompt({ steps: 2 }),
    stop: () => session.stop(),
    compact: () => void session.compact().catch(() => {}),
    fork: async () => forks.push((await session.fork()).id),
    close: () => session.close(),
    env: () => host.workspace.patch_env({ N: String(serial++) }),
    model: () => session.set({ model: { ...scripted_model(reply), provider: `p${serial++ % 2}` } }),
    plugin: () =>
      void (
        host.agent.plugins.list().length ? host.agent.plugins.unregister("extra") : host.agent.plugins.register(extra)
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
    const done = perform[name]();
    if (wait || name === "reopen") await done;
    else pending.push(done);
  }
  await Promise.all(pending);
  await session.stop();
  await Promise.all(turns.map((turn) => turn.finished));
  remaining.length = 0;
  for (const id of [...forks, "s"]) expect((await run(await host.get(id), "last")).success).toBe(true);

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

const only = (codes) => (error) => expect(error.code).toMatch(codes);
