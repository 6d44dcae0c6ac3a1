// One server for many users, called through its fetch handler.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent } from "@downcity/agent";
import { RemoteAgent } from "@downcity/agent/client";
import { create_handler } from "@downcity/agent/http";
import memory from "@downcity/plugin-memory";
import { empty_workspace, LocalStorage } from "@downcity/workspace";
import { figure, in_scratch, median, print_header, print_row, timed } from "../lib/report.mjs";

const USERS = Number(process.env.USERS ?? 10_000);
const ACTIVE = 100;
const PAGE = 50;

if (!globalThis.gc)
  process.exit(
    spawnSync(process.execPath, [...process.execArgv, "--expose-gc", import.meta.filename], { stdio: "inherit" })
      .status,
  );

const finish = { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } };
const doStream = async () => ({
  stream: ReadableStream.from([{ type: "text-delta", id: "t", delta: "Hello." }, finish]),
});
const model = { specificationVersion: "v4", provider: "scripted", modelId: "scripted", doStream };

/** The bearer token is the user's name. Every limit is the default. */
function server(root, workspaces_for) {
  const agent = new Agent({ id: "bench", model, plugins: [memory] });
  const handler = create_handler({
    authorize: (request) => ({ user: request.headers.get("authorization").slice("Bearer ".length) }),
    agents: [{ agent, workspaces: workspaces_for(new LocalStorage({ root })) }],
  });
  const fetch = (url, init) => handler.fetch(new Request(url, init));
  return {
    sessions_of: (token) => new RemoteAgent({ url: "http://localhost", id: "bench", token, fetch }).sessions,
    [Symbol.asyncDispose]: () => handler.close().then(() => agent.dispose()),
  };
}

async function chat(sessions) {
  const turn = await (await sessions.create()).prompt({ query: "Hello." });
  assert.equal((await turn.finished).text, "Hello.");
}

/** Does `work` for each number from `from` up to `to`, `ACTIVE` at a time. */
function for_each(from, to, work) {
  let next = from;
  const worker = async () => {
    while (next < to) await work(next++);
  };
  return Promise.all(Array.from({ length: ACTIVE }, worker));
}

async function many_workspaces(folder) {
  await using site = server(join(folder, "own"), (storage) => (id) => empty_workspace({ id, storage }));
  const serve = async (from, to) => {
    const took = await timed(() => for_each(from, to, (user) => chat(site.sessions_of(`user-${user}`))));
    // What one collection finds, finalizers let go of only afterwards.
    for (let round = 0; round < 3; round++) await sleep(500).then(() => gc());
    const { heapUsed, rss } = process.memoryUsage();
    const files = readdirSync("/proc/self/fd").length;
    return { heap: heapUsed / 2 ** 20, rss: rss / 2 ** 20, files, rate: (1000 * (to - from)) / took };
  };
  const few = await serve(0, USERS / 5);
  const all = await serve(USERS / 5, USERS);
  const text = ({ heap, rss, files }) => `${figure(heap)} MiB of heap, ${figure(rss)} in all, ${files} open files`;
  const work = `${figure(USERS)} users with a Workspace each, ${ACTIVE} at once`;
  const ratio = all.heap / few.heap;
  print_row(work, text(all), `after ${figure(USERS / 5)}: ${text(few)}`, ratio, "flat", ratio < 1.1);
  print_row("New users served, each with a session and a turn", `${figure(all.rate)} a second`, "", undefined, "");
}

async function first_page(sessions) {
  const list = async () => assert.equal((await sessions.list()).items.length, PAGE);
  return median(await Array.fromAsync({ length: 101 }, () => timed(list)));
}

const ms = (value) => `${figure(value)} ms`;

async function listings(folder) {
  await using site = server(join(folder, "shared"), (storage) => [empty_workspace({ id: "app", storage })]);
  const own = site.sessions_of("reader");
  const add_own = (count) => Array.fromAsync({ length: count }, () => chat(own));
  const add_others = (from, to) => for_each(from, to, (at) => chat(site.sessions_of(`user-${at % 1000}`)));
  await add_own(100);
  await add_others(0, 900);
  await first_page(own);
  const start = await first_page(own);
  await add_others(900, 9900);
  const crowded = await first_page(own);
  const work = "One user's first page, among 10,000 sessions in one Workspace";
  print_row(work, ms(crowded), `among 1,000: ${ms(start)}`, crowded / start, "< 1.5×", crowded < start * 1.5);
  await add_own(900);
  const many = await first_page(own);
  print_row(
    "The first page of a user who has 1,000 sessions",
    ms(many),
    `with 100: ${ms(crowded)}`,
    many / crowded,
    "",
  );
}

await in_scratch(async (folder) => {
  print_header();
  await many_workspaces(folder);
  await listings(folder);
});
