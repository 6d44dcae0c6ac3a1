// The terminal chat in tmux: its start beside pi's, and a key press while a reply streams. Needs tmux and bubblewrap.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { load_host } from "@downcity/agent/config";
import { figure, in_scratch, median, print_header, print_row, QUIET_PEERS, timed } from "../lib/report.mjs";
import { make_tree } from "../lib/tree.mjs";

const DOWNCITY = join(import.meta.dirname, "../../packages/cli/bin/downcity.cjs");
const PI = join(import.meta.dirname, "../node_modules/.bin/pi");
const STARTS = 9;
const [SHORT, LONG] = [100, 10_000];
/** A prompt, 9 replies with a call each, their 9 results and a last reply. */
const MESSAGES_PER_TURN = 20;
/** Neither program prints these by itself. */
const KEYS = [..."αβγδεζηθικλμνξορστυφχψωабвгдежзийклмнопрстуфхцчшщэюя"];
/** Both turn on bracketed paste once the terminal has stopped echoing keys. */
const READS_KEYS = "[?2004h";

const MODEL = `
import { setTimeout } from "node:timers/promises";
import { scripted_model } from "@downcity/agent/testing";

const TEXT = "The **total** ignores \`quantity\`.\\n\\n- one cause\\n- one remedy\\n\\n~~~js\\nconst sum = price * quantity;\\n~~~\\n\\n";
let is_streaming = false;
const scripted = scripted_model(({ prompt }) => {
  const asked = prompt.findLastIndex((message) => message.role === "user");
  is_streaming = prompt[asked].content[0].text === "Stream";
  if (is_streaming) return { text: ("Flowing. " + TEXT.repeat(100) + "Finished.").split(/(?<= )/) };
  return { text: TEXT, calls: prompt.length - asked < 19 ? [{ name: "read", input: { file_path: "small.txt" } }] : [] };
});
async function doStream(request) {
  const { stream } = await scripted.doStream(request);
  scripted.requests.length = 0;
  const transform = (part, controller) => setTimeout(5).then(() => controller.enqueue(part));
  return { stream: is_streaming ? stream.pipeThrough(new TransformStream({ transform })) : stream };
}
export default { ...scripted, doStream };
`;

/** A terminal whose program starts at the first Enter. tmux's control mode tells of each write to it at once. */
async function open_terminal(folder, args) {
  const env = {
    ...QUIET_PEERS,
    PI_SKIP_VERSION_CHECK: "1",
    PATH: process.env.PATH,
    LANG: "C.UTF-8",
    HOME: join(folder, "user"),
    DOWNCITY_HOME: join(folder, "home"),
    DOWNCITY_TRUST: "1",
    DOCKER_HOST: `unix://${join(folder, "no.sock")}`,
    ANTHROPIC_API_KEY: "sk-bench-0123456789abcdefghijklmnop",
    ANTHROPIC_BASE_URL: "http://127.0.0.1:9",
  };
  const server = ["-u", "-f", "/dev/null", "-S", join(folder, `tmux-${crypto.randomUUID().slice(0, 8)}`)];
  const program = ["sh", "-c", 'sleep 0.2; echo waiting; read go; exec "$@"', "sh", process.execPath, ...args];
  const tmux = spawn("tmux", [...server, "-C", "new-session", ...program], { cwd: join(folder, "project"), env });
  const lines = createInterface({ input: tmux.stdout });
  const command = (line) => tmux.stdin.write(`${line}\n`);
  let output = "";
  lines.on("line", (line) => (output += /^%output \S+ (.*)/s.exec(line)?.[1] ?? ""));
  const shows = async (text) => {
    const signal = AbortSignal.timeout(60_000);
    while (!output.includes(text)) await once(lines, "line", { signal });
  };
  command("refresh-client -C 120x40");
  await shows("waiting");
  return {
    shows,
    has_shown: (text) => output.includes(text),
    press: (...keys) => command(`send-keys ${keys.join(" ")}`),
    async [Symbol.asyncDispose]() {
      command("send-keys C-u C-d");
      await once(tmux, "exit", { signal: AbortSignal.timeout(20_000) }).finally(() => tmux.kill());
    },
  };
}

/** Milliseconds until a key is drawn, and until the model's name is, which tells that all has loaded. */
async function start_ms(folder, program) {
  await using terminal = await open_terminal(folder, [program]);
  const start = performance.now();
  terminal.press("Enter");
  await terminal.shows(READS_KEYS);
  terminal.press(KEYS[0]);
  await terminal.shows(KEYS[0]);
  const key = performance.now() - start;
  await terminal.shows("claude-");
  return { key, loaded: performance.now() - start };
}

async function starts(folder) {
  const cwd = join(folder, "project");
  make_tree(cwd, 200);
  execFileSync("git", ["init", "-q"], { cwd });
  const runs = [];
  for (let run = 0; run < STARTS + 2; run++) runs.push([await start_ms(folder, DOWNCITY), await start_ms(folder, PI)]);
  // The first two fill each program's caches.
  const of = (subject, moment) => median(runs.slice(2).map((run) => run[subject][moment]));
  return (moment) => [of(0, moment), of(1, moment)];
}

/** The times from a key press to its being drawn, in order of length. */
async function typing_ms(folder, size) {
  const cwd = join(folder, "project");
  const config = { agents: { bench: { model: "./model.mjs", context_window: 1e9 } } };
  writeFileSync(join(cwd, "downcity.config.json"), JSON.stringify(config));
  writeFileSync(join(cwd, "model.mjs"), MODEL);
  writeFileSync(join(cwd, "small.txt"), "A small file.\n");
  process.env.DOWNCITY_HOME = join(folder, "home");
  {
    await using host = await load_host({ cwd, resolve_from: import.meta.url, assume_trust: true });
    const { agent, workspace } = host.agent();
    const session = await agent.sessions.create({ workspace });
    for (let turn = 0; turn < size / MESSAGES_PER_TURN; turn++)
      await (await session.prompt({ query: `Task ${turn}` })).finished;
    assert.equal((await session.messages()).length, size);
  }

  await using terminal = await open_terminal(folder, [DOWNCITY, "--continue"]);
  terminal.press("Enter");
  await terminal.shows("% of");
  terminal.press("Stream", "Enter");
  await terminal.shows("Flowing.");
  const times = [];
  for (const key of KEYS) {
    terminal.press(key);
    times.push(await timed(() => terminal.shows(key)));
    await delay(40);
  }
  assert.ok(!terminal.has_shown("Finished."), "The reply ended before the typing did.");
  await terminal.shows("Finished.");
  return times.toSorted((a, b) => a - b);
}

const ms = (value) => `${figure(value)} ms`;
const at = await in_scratch(starts);
print_header();
for (const [moment, work, target] of [
  ["key", "Bare `downcity` to a prompt that takes keys", 2],
  ["loaded", "The same, until all has loaded"],
]) {
  const [ours, pi] = at(moment);
  print_row(work, ms(ours), `${ms(pi)} for \`pi\``, pi / ours, target && `≥ ${target}×`, target && pi / ours >= target);
}
const short = await in_scratch((folder) => typing_ms(folder, SHORT));
const long = await in_scratch((folder) => typing_ms(folder, LONG));
for (const [name, index] of [
  ["95th percentile", Math.floor(KEYS.length * 0.95)],
  ["slowest", -1],
]) {
  const [few, many] = [short.at(index), long.at(index)];
  const work = `Terminal: a key press while a reply streams, 10,000 messages, ${name}`;
  print_row(work, ms(many), `${ms(few)} with 100 messages`, few / many, "≤ 50 ms", many <= 50);
}
