// What must not grow with the size of a session, the number of sessions or the number of plugins.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { Agent } from "@downcity/agent";
import { define_plugin } from "@downcity/plugin-api";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { z } from "zod";
import { figure, in_scratch, median, print_header, print_row, timed } from "../lib/report.mjs";
import { instant_model, RESULT } from "../lib/script.mjs";
import { compare } from "../lib/subjects.mjs";

setFlagsFromString("--expose-gc");
const gc = runInNewContext("gc");
const workspace_in = (folder) =>
  new Workspace({
    id: "bench",
    path: join(folder, "project"),
    storage: new LocalStorage({ root: join(folder, "storage") }),
  });

async function heap_mib() {
  for (let pass = 0; pass < 3; pass++) await new Promise((resolve) => setTimeout(resolve, 150, gc()));
  return process.memoryUsage().heapUsed / 2 ** 20;
}

async function long_session() {
  const work = (steps) => ["downcity", { steps, deltas: 1, warm_up: { steps: 1000, deltas: 1, turns: 3 } }];
  const [short, long] = await compare([work(1000), work(10_000)]);
  const ratio = long.ms / 10 / short.ms;
  print_row(
    "A step at 10,000 steps",
    `${figure(long.ms / 10)} µs`,
    `at 1,000: ${figure(short.ms)} µs`,
    ratio,
    "≤ 1.5×",
    ratio <= 1.5,
  );
}

async function many_sessions(folder) {
  const look = { description: "Looks.", read_only: true, execute: () => RESULT };
  await using agent = new Agent({ id: "bench", tools: { look } });
  const workspace = workspace_in(folder);
  const ids = [];
  const heaps = [];
  while (ids.length < 10_000) {
    const batch = Array.from({ length: 100 }, async () => {
      await using session = await agent.sessions.create({ workspace });
      session.set({ model: instant_model({ steps: 5, deltas: 1 }) });
      assert.ok((await (await session.prompt({ query: "Go" })).finished).success);
      return session.id;
    });
    ids.push(...(await Promise.all(batch)).map((id) => Buffer.from(id).toString()));
    if (ids.length === 1000 || ids.length === 10_000) heaps.push(await heap_mib());
  }
  const growth = heaps[1] / heaps[0];
  const heap = `${figure(heaps[1])} MiB of heap`;
  print_row(
    "10,000 sessions opened and closed",
    heap,
    `after 1,000: ${figure(heaps[0])} MiB`,
    growth,
    "flat (≤ 1.2×)",
    growth <= 1.2,
  );

  const pages = [];
  for (let round = 0; round < 5; round++) {
    pages.push(await timed(async () => assert.equal((await agent.sessions.list({ workspace })).items.length, 50)));
  }
  const all = await timed(async () => {
    for (const id of ids) assert.equal((await (await agent.sessions.get(id, { workspace })).messages()).length, 10);
  });
  const ratio = all / median(pages);
  print_row(
    "First page of 10,000 sessions",
    `${figure(median(pages))} ms`,
    `reading them all: ${figure(all)} ms`,
    ratio,
    "≥ 10×",
    ratio >= 10,
  );
}

async function enter_with(count, folder) {
  const action = () => ({ description: "Acts.", input: z.object({ text: z.string() }), execute() {} });
  const plugins = Array.from({ length: count }, (_, n) => {
    const actions = Object.fromEntries(Array.from({ length: 10 }, (_, index) => [`a${index}`, action()]));
    return define_plugin({ name: `p${n}`, actions, enter_workspace: () => ({}), before_tool() {} });
  });
  await using agent = new Agent({ id: "bench", plugins });
  const workspace = workspace_in(folder);
  const ms = await timed(() => agent.enter(workspace));
  assert.equal((await agent.list_tools({ workspace })).length, count * 10 + 5);
  await agent.call_tool({ workspace, name: "p0_a0", input: { text: "" } });
  return ms;
}

async function many_plugins() {
  const [few, many] = [[], []];
  for (let round = 0; round < 5; round++) {
    few.push(await in_scratch((folder) => enter_with(100, folder)));
    many.push(await in_scratch((folder) => enter_with(1000, folder)));
  }
  const ratio = median(many) / median(few);
  const against = `100 plugins: ${figure(median(few))} ms`;
  print_row(
    "Entering with 1,000 plugins of 10 actions",
    `${figure(median(many))} ms`,
    against,
    ratio,
    "linear (≤ 15×)",
    ratio <= 15,
  );
}

print_header();
await long_session();
await in_scratch(many_sessions);
await many_plugins();
