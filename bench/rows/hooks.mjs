// What plugins' hooks add to a step through a real provider package, whose server is another process on loopback.
import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { createAnthropic } from "@ai-sdk/anthropic";
import { Agent } from "@downcity/agent";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { z } from "zod";
import { figure, in_scratch, median, print_header, print_row } from "../lib/report.mjs";
import { tapping_every_hook } from "../lib/tapping.mjs";

const STEPS = 100;
const DELTAS = 30;
const PLUGINS = 20;
const ROUNDS = Number(process.env.ROUNDS ?? 61);

/** Each reply is some text and a call, sent at once. */
async function serve() {
  const block = (index, content_block, deltas) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const usage = { input_tokens: 5, output_tokens: 1 };
  const server = createServer(async (request, response) => {
    await once(request.resume(), "end");
    const events = [
      { type: "message_start", message: { id: "m", model: "claude-test", role: "assistant", usage } },
      ...block(0, { type: "text", text: "" }, Array(DELTAS).fill({ type: "text_delta", text: "Some words. " })),
      ...block(1, { type: "tool_use", id: `toolu_${crypto.randomUUID()}`, name: "look", input: {} }, [
        { type: "input_json_delta", partial_json: '{"n":1}' },
      ]),
      { type: "message_delta", delta: { stop_reason: "tool_use" }, usage },
      { type: "message_stop" },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  process.send(server.address().port);
  process.on("disconnect", () => process.exit());
}

/** An Agent that stays, as a host's does. Each call of `step_ms` takes a new session through its steps. */
function subject(id, model, plugins, folder) {
  const look = {
    description: "Looks.",
    input: z.object({ n: z.number() }),
    read_only: true,
    execute: () => "x".repeat(1000),
  };
  const agent = new Agent({
    id,
    model,
    // Both have an instruction, or the plugins would pay for the provider's work on having one at all.
    instruction: "Look around.",
    tools: { look },
    plugins,
    model_settings: { max_output_tokens: 1000 },
  });
  const workspace = new Workspace({
    id: "bench",
    path: join(folder, "project"),
    storage: new LocalStorage({ root: join(folder, "storage") }),
  });
  async function step_ms() {
    const session = await agent.sessions.create({ workspace });
    const start = performance.now();
    const { error } = await (await session.prompt({ query: "Go", limits: { steps: STEPS } })).finished;
    if (error?.code !== "LIMIT_REACHED") throw error;
    const ms = (performance.now() - start) / STEPS;
    await session.close();
    return ms;
  }
  return { step_ms, [Symbol.asyncDispose]: () => agent.dispose() };
}

async function compare(folder) {
  const server = fork(import.meta.filename, ["serve"]);
  const [port] = await once(server, "message");
  const model = createAnthropic({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey: "none" })("claude-test");
  const plugins = Array.from({ length: PLUGINS }, (_, n) => tapping_every_hook(`p${n}`));
  await using without = subject("bare", model, [], folder);
  await using with_plugins = subject("tapped", model, plugins, folder);
  const rounds = [];
  for (let round = -3; round < ROUNDS; round++) {
    const bare = await without.step_ms();
    const tapped = await with_plugins.step_ms();
    if (round >= 0) rounds.push({ bare, tapped });
  }
  server.disconnect();
  const [bare, tapped] = ["bare", "tapped"].map((key) => median(rounds.map((round) => round[key])));
  print_header();
  const title = `A step with ${PLUGINS} plugins that tap every hook`;
  print_row(title, `${figure(tapped)} ms`, `no plugins ${figure(bare)}`, bare / tapped, "≥ 0.91×", tapped < bare * 1.1);
}

await (process.argv[2] === "serve" ? serve() : in_scratch(compare));
