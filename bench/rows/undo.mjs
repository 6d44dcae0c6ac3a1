// What undo adds to a turn in a large project, against a shadow git repository, and what it keeps on disk.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import undo from "@downcity/plugin-undo";
import { LocalSandbox } from "@downcity/sandbox-local";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
import { figure, in_scratch, median, print_header, print_row, timed } from "../lib/report.mjs";
import { make_tree } from "../lib/tree.mjs";

const FILES = Number(process.env.FILES ?? 50_000);
const ROUNDS = Number(process.env.ROUNDS ?? 5);
const TURNS = 100;
const THINKING_MS = 1000;
const run = promisify(execFile);

const mib_in = (folder) => Number.parseInt(execFileSync("du", ["-sk", folder]), 10) / 1024;
const file_of = (n) => `pkg${Math.floor(n / 500)}/mod${Math.floor(n / 20) % 25}/file${n}.ts`;

/** Each turn is a command that changes one file and adds another, and then an answer. */
async function open(root, id, plugins) {
  const own = { thinking_ms: 0, thought_ms: 0, storage: join(root, id) };
  const model = scripted_model(async ({ prompt }) => {
    const ms = await timed(() => sleep(own.thinking_ms));
    // Only the time that the model needs counts as its own. A timer that comes late is waiting.
    own.thought_ms += Math.min(ms, own.thinking_ms);
    const { role, content } = prompt.at(-1);
    return role === "tool" ? "Done." : { calls: [{ name: "shell_exec", input: { cmd: content[0].text } }] };
  });
  const agent = new Agent({ id, model, plugins, context_window: 1e9 });
  const [storage, shell] = [new LocalStorage({ root: own.storage }), new Shell({ sandbox: new LocalSandbox() })];
  const workspace = new Workspace({ id, path: join(root, "project"), storage, shell });
  const session = await agent.sessions.create({ workspace });
  /** Returns the time that was not the model's. */
  const turn = async (n) => {
    own.thought_ms = 0;
    const query = `echo '// ${id} ${n}' | tee -a ${file_of((n * 397) % FILES)} > pkg0/${id}-${n}.ts`;
    return (
      (await timed(async () => assert((await (await session.prompt({ query })).finished).success))) - own.thought_ms
    );
  };
  return Object.assign(own, { agent, session, turn });
}

await in_scratch(async (root) => {
  const project = join(root, "project");
  make_tree(project, FILES);
  const shadow = join(root, "shadow");
  execFileSync("git", ["init", "-q", "--bare", shadow]);
  const git = (...args) => run("git", [`--git-dir=${shadow}`, `--work-tree=${project}`, ...args], { cwd: project });
  const git_snapshot = () => timed(() => git("add", "-A").then(() => git("write-tree")));

  const [plain, ours] = [await open(root, "plain", []), await open(root, "ours", [undo])];
  const git_first_ms = await git_snapshot();
  const plain_first_ms = await plain.turn(0);
  const first_ms = (await ours.turn(0)) - plain_first_ms;

  const [without, added, theirs] = [[], [], []];
  plain.thinking_ms = ours.thinking_ms = THINKING_MS;
  for (let n = 1; n <= ROUNDS; n++) {
    const before_ms = await git_snapshot();
    without.push(await plain.turn(n));
    theirs.push(before_ms + (await git_snapshot()));
    added.push(await ours.turn(n));
  }

  ours.thinking_ms = 0;
  const instant = [];
  for (let n = ROUNDS + 1; n < TURNS; n++) instant.push(await ours.turn(n));
  const read_last = () => readFileSync(join(project, file_of(((TURNS - 1) * 397) % FILES)), "utf8");
  assert.match(read_last(), /ours 99/);
  const undo_ms = await timed(() => ours.session.command({ name: "undo" }));
  assert.doesNotMatch(read_last(), /ours 99/);
  await Promise.all([plain.agent.dispose(), ours.agent.dispose()]);

  const waited_ms = Math.max(1, median(added) - median(without));
  const ratio = median(theirs) / waited_ms;
  const [ms, mib] = [(value) => `${figure(value)} ms`, (value) => `${figure(value)} MiB`];
  const [last_mib, git_mib] = [mib_in(ours.storage), mib_in(shadow)];
  const files = `${FILES.toLocaleString("en")} files`;
  print_header();
  const work = `Waiting added to a turn, ${files}, a model that takes 1 s`;
  print_row(work, ms(waited_ms), `shadow git ${ms(median(theirs))}`, ratio, "≥ 2×", ratio >= 2);
  const instant_ms = median(instant) - median(without);
  print_row(
    "The same, with an instant model",
    ms(instant_ms),
    `shadow git ${ms(median(theirs))}`,
    median(theirs) / instant_ms,
  );
  print_row("The first snapshot", ms(first_ms), `shadow git ${ms(git_first_ms)}`, git_first_ms / first_ms);
  print_row(
    `Disk after ${TURNS} turns`,
    mib(last_mib),
    `shadow git after ${ROUNDS}: ${mib(git_mib)}`,
    git_mib / last_mib,
  );
  print_row("Undoing a turn", ms(undo_ms));
});
