// The same work through the SDK, HTTP and the command, on a small project and a large one. Needs bubblewrap.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { RemoteAgent } from "@downcity/agent/client";
import { load_host } from "@downcity/agent/config";
import { figure, in_scratch, median, timed } from "../lib/report.mjs";
import { make_tree } from "../lib/tree.mjs";

const BIN = join(import.meta.dirname, "../../packages/cli/bin/downcity.cjs");
const SIZES = [
  { name: "small", files: 200, sessions: 10, steps: 10 },
  { name: "large", files: 50_000, sessions: 2000, steps: 5000 },
];
const CONFIG = {
  sandbox: "@downcity/sandbox-local",
  agents: { bench: { model: "./model.mjs", max_steps: 5000, context_window: 1e9 } },
};

/** Reads a file for as many steps as the prompt says, or changes one by a command if it says "change". */
const MODEL = `import { scripted_model } from "@downcity/agent/testing";
let left = 0;
const model = scripted_model(({ prompt }) => {
  model.requests.length = 0;
  if (prompt.at(-1).content[0].text === "change")
    return { calls: [{ name: "shell_exec", input: { cmd: "date +%N > changed.txt" } }] };
  if (prompt.at(-1).role === "user") left = Number(prompt.at(-1).content[0].text);
  return --left > 0 ? { calls: [{ name: "read", input: { file_path: "small.txt", limit: 20 } }] } : "Done.";
});
export default model;`;

function through_api(agent, place) {
  const get = (id) => agent.sessions.get(id, place);
  return {
    call: (name, input) => agent.call_tool({ ...place, name, input }),
    async turn(steps, id) {
      const session = await (id ? get(id) : agent.sessions.create({ ...place }));
      const { text } = await (await session.prompt({ query: String(steps) })).finished;
      await session.close();
      return `${text} ${session.id}`;
    },
    command: async (name, id) => (await get(id)).command({ name }),
    list: (search) => agent.sessions.list({ ...place, search }),
    show: async (id) => (await (await get(id)).messages()).at(-1),
    fork: async (id) => (await (await get(id)).fork()).close().then(() => "-"),
  };
}

function through_cli(options) {
  const run = (...args) => {
    const running = promisify(execFile)(process.execPath, [BIN, ...args], { ...options, maxBuffer: 1e9 });
    running.child.stdin.end();
    return running.then(({ stdout }) => stdout);
  };
  return {
    call: (name, input) => run("call", name, JSON.stringify(input)),
    turn: (steps, id) => run("run", ...(id ? ["--session", id] : []), String(steps)),
    command: (name, id) => run("run", "--session", id, `/${name}`),
    list: (search) => run("sessions", "--json", ...(search ? ["--search", search] : [])),
    show: (id) => run("sessions", "show", id, "--json"),
    fork: (id) => run("sessions", "fork", id),
  };
}

function work_on(long_id) {
  let state = 0;
  const edits = () => [{ old_text: `state = ${state};`, new_text: `state = ${++state};` }];
  return [
    ["read", (via) => via.call("read", { file_path: "small.txt" }), "value_s_50 "],
    ["edit", (via) => via.call("edit", { file_path: "small.txt", edits: edits() }), "diff"],
    ["grep", (via) => via.call("grep", { query: "value_77_7\\b" }), "file77.ts"],
    ["find", (via) => via.call("find", { pattern: "**/file7.ts" }), "file7.ts"],
    ["a confined command", (via) => via.call("shell_exec", { cmd: "echo hi" }), "hi"],
    ["a turn of 20 steps in a new session", (via) => via.turn(20), "Done."],
    ["a turn in the longest session", (via) => via.turn(1, long_id), "Done."],
    ["a turn in it that changes a file", (via) => via.turn("change", long_id), "Done."],
    ["`/diff` of that turn", (via) => via.command("diff", long_id), "changed.txt"],
    [
      "`/undo` and then `/redo`",
      (via) => via.command("undo", long_id).then(() => via.command("redo", long_id)),
      "changed",
    ],
    ["its whole history", (via) => via.show(long_id), "Done."],
    ["a fork of it", (via) => via.fork(long_id), "-"],
    ["the first page of sessions", (via) => via.list(), "updated_at"],
    ["a search of all their titles", (via) => via.list("no such title"), "items"],
  ];
}

async function measure(folder, { files, sessions, steps }) {
  const cwd = join(folder, "project");
  make_tree(cwd, files);
  writeFileSync(join(cwd, "downcity.config.json"), JSON.stringify(CONFIG));
  writeFileSync(join(cwd, "model.mjs"), MODEL);
  Object.assign(process.env, { DOWNCITY_HOME: join(folder, "home"), DOWNCITY_TRUST: "1" });

  await using host = await load_host({ cwd, resolve_from: import.meta.url });
  const { agent, workspace } = host.agent();
  const sdk = through_api(agent, { workspace });
  for (let n = 1; n < sessions; n++) await sdk.turn(2);
  const long_id = (await sdk.turn(steps)).split(" ")[1];

  const server = spawn(process.execPath, [BIN, "serve", "--port", "0"], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  try {
    const [url, token] = String(await once(server.stdout, "data"))
      .trim()
      .split("/#token=");
    const ways = [sdk, through_api(new RemoteAgent({ url, token }), {}), through_cli({ cwd })];
    const rows = new Map();
    for (const [name, work, expected] of work_on(long_id)) {
      const times = ways.map(() => []);
      for (let round = 0; round < 6; round++) {
        for (const [index, via] of ways.entries()) {
          const ms = await timed(async () => assert.ok(JSON.stringify(await work(via)).includes(expected), name));
          if (round > 0) times[index].push(ms);
        }
      }
      rows.set(name, times.map(median));
    }
    return rows;
  } finally {
    server.kill();
    await once(server, "exit");
  }
}

const tables = [];
for (const size of SIZES) tables.push(await in_scratch((folder) => measure(folder, size)));
const columns = ["SDK", "HTTP", "CLI"].flatMap((way) => SIZES.map(({ name }) => `${way}, ${name}`));
console.log(`| Milliseconds for | ${columns.join(" | ")} |\n${"|---".repeat(columns.length + 1)}|`);
for (const name of tables[0].keys()) {
  const cells = [0, 1, 2].flatMap((way) => tables.map((table) => figure(table.get(name)[way])));
  console.log(`| ${name} | ${cells.join(" | ")} |`);
}
