// Streaming over HTTP on loopback. The server is a second process, which runs this file too.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { RemoteAgent } from "@downcity/agent/client";
import { figure, in_scratch, median, print_header, print_row, timed } from "../lib/report.mjs";

const TOKEN = "the-token-of-the-benchmark";
const CLIENTS = 500;
const DELTAS = 200;
const MESSAGES = 10_000;

const pieces = (count) => Array.from({ length: count }, (_, index) => `${index} `);

/** In a long turn, a note on what was cleared follows the user's words. */
function plan_in(prompt) {
  const is_plan = ({ text }) => text?.startsWith("{");
  const asked = prompt.findLast(({ role, content }) => role === "user" && content.some(is_plan));
  return JSON.parse(asked.content.find(is_plan).text);
}

if (process.send) await serve(process.argv[2]);
else await in_scratch(measure);

/** A prompt is JSON: `calls` tool calls, then `deltas` pieces of text. With `together`, it waits for that many turns. */
async function serve(folder) {
  const [{ Agent }, { create_handler }, { LocalStorage, Workspace }, { createAdaptorServer }] = await Promise.all(
    ["@downcity/agent", "@downcity/agent/http", "@downcity/workspace", "@hono/node-server"].map((name) => import(name)),
  );
  const waiting = [];
  let steps = 0;
  async function* reply({ prompt }) {
    const { deltas, calls = 0, together } = plan_in(prompt);
    const finish = (unified) => ({
      type: "finish",
      finishReason: { unified },
      usage: { inputTokens: {}, outputTokens: {} },
    });
    if (calls > steps) {
      yield { type: "tool-call", toolCallId: `call_${steps++}`, toolName: "look", input: "{}" };
      return yield finish("tool-calls");
    }
    if (together) {
      await new Promise((resolve) => {
        if (waiting.push(resolve) === together) for (const go of waiting.splice(0)) go();
      });
    }
    for (const [index, delta] of pieces(deltas).entries()) {
      if (together && index % 10 === 0) await sleep(20);
      yield { type: "text-delta", id: "t", delta };
    }
    yield finish("stop");
  }
  const doStream = async (request) => ({ stream: ReadableStream.from(reply(request)) });
  const model = { specificationVersion: "v4", provider: "scripted", modelId: "scripted", doStream };
  const look = { description: "Looks.", read_only: true, execute: () => "x".repeat(1000) };
  const agent = new Agent({ id: "bench", model, tools: { look }, max_steps: MESSAGES, context_window: 1e9 });
  const storage = new LocalStorage({ root: join(folder, "storage") });
  const workspace = new Workspace({ id: "bench", path: join(folder, "project"), storage });
  const { fetch } = create_handler({ token: TOKEN, agents: [{ agent, workspaces: [workspace] }] });
  const server = createAdaptorServer({ fetch, overrideGlobalObjects: false });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
  process.on("disconnect", () => process.exit());
  process.on("message", (order) => {
    if (order === "drop") server.closeAllConnections();
    else globalThis.gc();
    process.send(process.memoryUsage().heapUsed / 2 ** 20);
  });
  process.send(server.address().port);
}

async function measure(folder) {
  const child = fork(import.meta.filename, [folder], { execArgv: [...process.execArgv, "--expose-gc"] });
  const ask = async (order) => child.send(order) && (await once(child, "message"))[0];
  try {
    const [port] = await once(child, "message");
    const { sessions } = new RemoteAgent({ url: `http://127.0.0.1:${port}`, token: TOKEN });
    const many = (count, work) => Promise.all(Array.from({ length: count }, work));
    const stream = async (session, plan, on_delta) => {
      const texts = [];
      for await (const event of await session.prompt({ query: JSON.stringify(plan) })) {
        if (event.type === "text_delta" && texts.push(event.text)) on_delta?.();
        if (event.type === "turn_finish") assert(event.success, event.error?.message);
      }
      assert.deepEqual(texts, pieces(plan.deltas));
    };
    print_header();

    const opened = await many(CLIENTS, () => sessions.create());
    for (const drops of [0, 2]) {
      let count = 0;
      const every = Math.floor((CLIENTS * DELTAS) / (drops + 1)) + 1;
      const on_delta = () => ++count % every === 0 && ask("drop");
      const ms = await timed(() =>
        many(CLIENTS, (_, at) => stream(opened[at], { deltas: DELTAS, together: CLIENTS }, on_delta)),
      );
      const work = `${CLIENTS} clients stream ${DELTAS} deltas each, at once${drops ? `, all cut off ${drops} times` : ""}`;
      print_row(
        work,
        `${figure(ms)} ms; ${figure(count)} deltas, in order`,
        "",
        undefined,
        "none lost or repeated",
        true,
      );
    }

    const one = await sessions.create();
    const ms = await timed(() => stream(one, { deltas: 100_000 }));
    print_row("100,000 text deltas to one client", `${figure(1e8 / ms)} a second`, "", undefined, "");

    const heaps = [];
    for (let round = 0; round < 4; round++) {
      await many(20, async () => {
        for (let count = 0; count < 60; count++) await stream(await sessions.create(), { deltas: 20 });
      });
      // A burst of idle sessions is let go after a second.
      await new Promise((resolve) => setTimeout(resolve, 1500));
      heaps.push(await ask("heap"));
    }
    const [first, last] = [heaps[1], heaps[3]];
    print_row(
      "The server's heap after 4,800 sessions",
      `${figure(last)} MiB`,
      `after 2,400: ${figure(first)}`,
      last / first,
      "flat",
      last < first * 1.1,
    );

    const long = await sessions.create();
    await stream(long, { deltas: 1, calls: MESSAGES / 2 - 1 });
    const times = [];
    for (let count = 0; count < 21; count++) {
      const shown = Promise.withResolvers();
      const start = performance.now();
      const unsubscribe = long.watch().subscribe(shown.resolve);
      const view = await shown.promise;
      times.push(performance.now() - start);
      unsubscribe();
      assert.equal(view.start + view.messages.length, MESSAGES);
    }
    print_row("First view of an open session of 10,000 messages", `${figure(median(times))} ms`, "", undefined, "");
  } finally {
    child.kill();
    await once(child, "exit");
  }
}
