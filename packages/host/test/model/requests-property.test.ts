// @module-tag slow
import { scripted_model } from "@downcity/agent/testing";
import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { action, calls, is_summary, plugin, project } from "../support/index.ts";
import { PROVIDERS, strict_model } from "../support/strict/models.ts";

afterEach(() => vi.useRealTimers());

const RUNS = Math.ceil(Number(process.env.DOWNCITY_PROPERTY_RUNS ?? 150) / 30);
const IMAGE = {
  type: "image",
  media_type: "image/png",
  data: "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
};

const look = (size) => ({ name: "look", input: { size } });
const STEPS = {
  look: (size) => calls(look(size)),
  several: (size) => ({ text: "A remark.", reasoning: "A thought.", calls: [look(size), { name: "rules" }, look(1)] }),
  fail: (size) => calls({ name: "missing", input: { size } }, look(1)),
  read: () => calls({ name: "read", input: { file_path: "a.txt" } }),
  write: (size) => calls({ name: "write", input: { file_path: "a.txt", content: "text ".repeat(size * 20) } }),
  picture: () => calls("picture"),
  find: () => calls({ name: "find_tools", input: { query: "deploy" } }),
  use: (size) => calls({ name: "use_tool", input: { name: "ship", input: { size } } }),
  read_again: (step) => calls({ name: "read_result", input: { step } }, look(1)),
  interrupt: () => calls("interrupt"),
};

const steps = fc.array(fc.tuple(fc.constantFrom("look", "look", ...Object.keys(STEPS)), fc.nat(20)), {
  maxLength: 18,
  size: "max",
});
const between = fc.constantFrom("nothing", "compact", "fork", "restart", "pause");
const turns = fc.array(fc.record({ steps, words: fc.constantFrom(1, 30, 1500), image: fc.boolean(), between }), {
  minLength: 3,
  maxLength: 7,
});

const marks_in = (value) => new Set(JSON.stringify(value).match(/WISH-\d+\b/g));

/** A body as a provider caches it, without the marks and the brackets that the next request goes on from. */
function cached_text({ tools, toolConfig, system, systemInstruction, messages, input, contents }) {
  const unmarked = (key, value) => {
    if (key === "cache_control") return undefined;
    if (key === "content" && typeof value === "string") return [{ type: "text", text: value }];
    return Array.isArray(value) ? value.filter((block) => !block?.cachePoint) : value;
  };
  const parts = [tools, toolConfig, system, systemInstruction, messages ?? input ?? contents];
  return JSON.stringify(parts, unmarked).replace(/[\]}]+$/, "");
}

test.for(Object.keys(PROVIDERS))(
  "%s accepts each request, which holds what the user said and goes on from the last",
  async (provider) => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const seen = { cleared: 0, compacted: 0, continued: 0 };
    const windows = fc.constantFrom(12_000, 30_000, 200_000);
    const property = fc.asyncProperty(turns, windows, (...input) => scenario(provider, seen, ...input));
    await fc.assert(property, { seed: 20270103 + Object.keys(PROVIDERS).indexOf(provider), numRuns: RUNS });
    for (const [what, count] of Object.entries(seen)) expect(count, what).toBeGreaterThan(0);
  },
);

async function scenario(provider, seen, turns, context_window) {
  let session;
  let script = [];
  let wishes = 0;
  const wish = (words) => `WISH-${wishes++} ${"word ".repeat(words)}`;
  /** For each step: its body, how many wishes there were, and what had left the history. */
  const sent = [];
  let shortened;
  let summaries = 0;
  const watch = plugin("watch", {
    before_step({ cleared }) {
      shortened = { cleared, summaries };
    },
    before_compact() {
      summaries++;
    },
  });
  // A summary can name only the wishes that its request held.
  const reply = (request) => {
    if (is_summary(request)) return `The user wants ${[...marks_in(request.prompt)].join(", ")}.`;
    sent.push({ body: model.bodies.at(-1), wishes, ...shortened });
    const [kind, size] = script.shift() ?? [];
    return kind ? STEPS[kind](size) : "Done.";
  };
  const model = strict_model(provider, scripted_model(reply));
  const data = ({ size }) => "data ".repeat(size * size * 5);
  const tools = {
    look: action(data, { read_only: true }),
    rules: action(() => "Use tabs.", { pinned: true }),
    picture: action(() => ({ type: "content", parts: [IMAGE] })),
    ship: action(data, { deferred: true, description: "Deploys the site." }),
    interrupt: action(() => session.prompt({ query: wish(1) }).then(() => "Sent.")),
  };
  const { open } = project({ "a.txt": "line\n".repeat(200) });
  const start = () => open({ model, tools, plugins: [watch], context_window, instruction: "Work." });
  let host = start();
  session = await host.create();

  for (const { steps, words, image, between } of turns) {
    script = [...steps];
    const query = [{ type: "text", text: wish(words) }, ...(image ? [IMAGE] : [])];
    expect(await (await session.prompt({ query })).finished).toMatchObject({ stop_reason: "done" });
    if (between === "compact") await session.compact();
    if (between === "fork") session = await session.fork();
    if (between === "pause") vi.setSystemTime(Date.now() + 48 * 3_600_000);
    if (between !== "restart") continue;
    await host.agent.dispose();
    host = start();
    session = await host.get(session.id);
  }
  await host.agent.dispose();

  expect(model.refused).toEqual([]);
  for (const [index, { body, wishes, cleared, summaries }] of sent.entries()) {
    expect(marks_in(body).size, `the wishes in step ${index}`).toBe(wishes);
    const last = sent[index - 1];
    if (!last) continue;
    if (summaries !== last.summaries) seen.compacted++;
    else if (cleared !== last.cleared) seen.cleared++;
    else {
      const prefix = cached_text(last.body);
      expect(cached_text(body).slice(0, prefix.length), `the start of step ${index}`).toBe(prefix);
      seen.continued++;
    }
  }
}
