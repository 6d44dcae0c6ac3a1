// What recorded work costs in tokens and in the host's CPU time. docs/performance.md has the method and the variables.
import { PRICES } from "../lib/bill/prompt-cache.mjs";
import { recorded_work } from "../lib/bill/recordings.mjs";
import { replay } from "../lib/bill/replay.mjs";
import { cost_of, total_of } from "../lib/bill/server.mjs";
import { figure, print_header, print_row } from "../lib/report.mjs";

const { DOWNCITY_RECORDED_SESSIONS, SUBJECTS = "pi-coding,ai", WORK = "long,short,chain" } = process.env;
const ROWS = {
  long: { title: "one long conversation", target: 2 },
  short: { title: "the short jobs", target: 1 },
  chain: { title: "the short jobs as turns of one session", target: 1.6 },
  halves: { title: "the short jobs as turns of two sessions", target: 1.6 },
};
const CPU_TARGET = 2;

if (!DOWNCITY_RECORDED_SESSIONS) {
  console.log("Not run: DOWNCITY_RECORDED_SESSIONS must name a folder of recorded sessions.");
  process.exit();
}
const unknown = WORK.split(",").find((work) => !ROWS[work]);
if (unknown) throw new Error(`WORK has no "${unknown}". It takes: ${Object.keys(ROWS).join(", ")}.`);

const recorded = recorded_work(DOWNCITY_RECORDED_SESSIONS);
const thousands = (tokens) => `${Math.round(tokens / 1000).toLocaleString("en")}k`;
const all = [];

function print_comparison(work, ours, theirs, show, target) {
  if (!theirs) return print_row(work, show(ours), "", undefined, "", undefined);
  const ratio = theirs.value / ours;
  print_row(work, show(ours), `${theirs.subject} ${show(theirs.value)}`, ratio, `≥ ${target}×`, ratio >= target);
}

print_header();
for (const work of WORK.split(",")) {
  const sessions = recorded[work]();
  const peers = (work === "long" ? ["pi-coding", "ai"] : ["pi-coding"]).filter((it) =>
    SUBJECTS.split(",").includes(it),
  );
  const runs = [];
  for (const subject of ["downcity", ...peers]) {
    const run = await replay(subject, sessions);
    runs.push({ work, subject, ...run, cost: cost_of(total_of(run.requests)) });
  }
  all.push(...runs);
  const [ours, ...others] = runs;
  const { title, target } = ROWS[work];
  const pi = others.find(({ subject }) => subject === "pi-coding");
  print_comparison(`The bill for ${title}`, ours.cost, pi && { ...pi, value: pi.cost }, thousands, target);
  if (work !== "long") continue;
  const [cheaper] = others.map((run) => ({ ...run, value: run.cpu_ms })).sort((a, b) => a.value - b.value);
  print_comparison(`Host CPU for ${title}`, ours.cpu_ms, cheaper, (ms) => `${figure(ms)} ms`, CPU_TARGET);
}

const COUNTS = { step: "Steps", reread: "Re-reads", page: "Further pages", summary: "Summaries", warming: "Warmings" };
const columns = [
  "Work",
  "Subject",
  "Bill",
  "Cache reads",
  "Cache writes",
  "Uncached",
  "Output",
  ...Object.values(COUNTS),
  "CPU ms",
];
console.log(`\n| ${columns.join(" | ")} |\n|${"---|".repeat(columns.length)}`);
for (const { work, subject, cost, requests, cpu_ms } of all) {
  const tokens = total_of(requests);
  const paid = (kind) => tokens[kind] * PRICES[kind];
  const costs = [cost, paid("read"), paid("write_5m") + paid("write_1h"), paid("input"), paid("output")];
  const counts = Object.keys(COUNTS).map((kind) => requests.filter((request) => request.kind === kind).length);
  console.log(`| ${[work, subject, ...costs.map(thousands), ...counts, figure(cpu_ms)].join(" | ")} |`);
}
