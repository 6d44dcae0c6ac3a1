// What a job costs that uses 3 of 135 MCP tools. docs/performance.md has the method.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import mcp from "@downcity/plugin-mcp";
import code from "@downcity/sandbox-vm/code";
import { cost_of, pricing_server, total_of } from "../lib/bill/server.mjs";
import { figure, in_scratch, print_header, print_row, QUIET_PEERS } from "../lib/report.mjs";

Object.assign(process.env, QUIET_PEERS);

const SERVER = join(import.meta.dirname, "../../plugins/mcp/test/servers/many.mjs");
const PROMPT = "Read incident 4711 of shop, list the recent commits, and file a ticket about it.";
const JOB = [
  { server: "monitor", tool: "get_incident", query: "get incident", input: { owner: "shop", id: "4711" } },
  { server: "forge", tool: "list_commits", query: "list commits", input: { owner: "shop", per_page: 10 } },
  {
    server: "tracker",
    tool: "create_ticket",
    query: "create ticket",
    input: { owner: "shop", title: "Checkout fails" },
  },
];

const servers = (more) =>
  Object.fromEntries(JOB.map(({ server }) => [server, { command: process.execPath, args: [SERVER, server], ...more }]));
const our_name = ({ server, tool }) => `mcp_${server}_${tool}`;
const our_searches = JOB.map(({ query }) => ["find_tools", { query }]);
const our_script = (calls) => calls.map((call) => `await tools.${our_name(call)}(${JSON.stringify(call.input)})`);
const pi_search = [["codemode", { code: `return await api(${JOB.map(({ query }) => `{ query: "${query}" }`)})` }]];
const pi_script = (calls) =>
  calls.map(
    ({ server, tool, input }) => `(await tools.mcp__${server}__${tool}(${JSON.stringify(input)})).content[0].text`,
  );

async function downcity(setting, plugins) {
  return (await import("../lib/bill/subjects/downcity.mjs")).open({ ...setting, plugins });
}

async function pi_coding(setting) {
  mkdirSync(join(setting.folder, "pi"));
  writeFileSync(join(setting.folder, "pi/mcp.json"), JSON.stringify({ mcpServers: servers() }));
  process.env.PI_CODING_AGENT_DIR = join(setting.folder, "pi");
  return (await import("../lib/bill/subjects/pi-coding.mjs")).open({ ...setting, mcp_tools: 135 });
}

/** Each is a way to open a session, and the calls of each step. */
const RUNS = {
  "Downcity with no MCP server": [(setting) => downcity(setting, []), []],
  Downcity: [
    (setting) => downcity(setting, [mcp({ mcpServers: servers() })]),
    [our_searches, ...JOB.map((call) => [["use_tool", { name: our_name(call), input: call.input }]])],
  ],
  "Downcity with every tool sent": [
    (setting) => downcity(setting, [mcp({ mcpServers: servers({ deferred: false }) })]),
    JOB.map((call) => [[our_name(call), call.input]]),
  ],
  "pi-coding": [pi_coding, [pi_search, ...JOB.map((call) => [["codemode", { code: `return ${pi_script([call])}` }]])]],
  "Downcity, one script": [
    (setting) => downcity(setting, [mcp({ mcpServers: servers() }), code]),
    [our_searches, [["code_run", { code: `return [${our_script(JOB)}]` }]]],
  ],
  "pi-coding, one script": [pi_coding, [pi_search, [["codemode", { code: `return [${pi_script(JOB)}]` }]]]],
};

async function bill(open, steps) {
  const sent = [];
  const server = await pricing_server((request) => {
    const step = sent.push(JSON.stringify(request.messages));
    const calls = steps[step - 1]?.map(([name, input], n) => ({ type: "tool_use", id: `t${step}_${n}`, name, input }));
    return { content: calls ?? [{ type: "text", text: "The ticket is filed." }] };
  });
  await in_scratch(async (folder) => {
    const setting = { folder, url: server.url, model_id: "claude-sonnet-4-6", window: 200_000 };
    const session = await open({ ...setting, stand_in() {}, tool_ended() {} });
    await session.turn(PROMPT);
    await session.close();
  });
  server.close();
  for (const { tool } of steps.length > 0 ? JOB : []) {
    assert(sent.at(-1).includes(`${tool} is done`), `${tool} did not run: ${sent.at(-1)}`);
    if (steps[0] === our_searches || steps[0] === pi_search)
      assert(sent[1].includes(tool), `${tool} was not found: ${sent[1]}`);
  }
  const [{ input, write_5m, write_1h }] = server.requests;
  return { cost: cost_of(total_of(server.requests)), first: input + write_5m + write_1h, steps: sent.length };
}

const bills = {};
for (const [subject, [open, steps]] of Object.entries(RUNS)) bills[subject] = await bill(open, steps);

function compare(work, ours, theirs, target) {
  const ratio = bills[theirs].cost / bills[ours].cost;
  const compared = `${theirs} ${figure(bills[theirs].cost)}`;
  print_row(work, figure(bills[ours].cost), compared, ratio, `≥ ${target}×`, ratio >= target);
}
print_header();
compare("The bill for a job that uses 3 of 135 MCP tools", "Downcity", "pi-coding", 1);
compare("The same", "Downcity", "Downcity with every tool sent", 5);
compare("The same, with the three calls in one script", "Downcity, one script", "pi-coding, one script", 1);
const added = bills.Downcity.first - bills["Downcity with no MCP server"].first;
print_row("Tokens that the 135 tools add to the first request", added, "", undefined, "< 1,000", added < 1000);

console.log("\n| Subject | Bill | First request | Steps |\n|---|---|---|---|");
for (const [subject, { cost, first, steps }] of Object.entries(bills))
  console.log(`| ${[subject, figure(cost), first.toLocaleString("en"), steps].join(" | ")} |`);
