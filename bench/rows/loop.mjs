// The agent loop beside the peers and the floor. SUBJECTS and ROWS, as comma-separated lists, narrow a run.
import { figure, print_header, print_row } from "../lib/report.mjs";
import { CUT_OFF_MS, compare } from "../lib/subjects.mjs";

const PEERS = ["pi-coding", "pi-core", "ai", "openai-agents", "mastra", "floor"];
const warm_up = { steps: 20, deltas: 20, turns: 5 };
const per_step = (steps) => ({ unit: "µs a step", of: ({ ms }) => (ms * 1000) / steps });
const ms = { unit: "ms", of: (sample) => sample.ms };

const ROWS = {
  steps: {
    title: "1,000 steps, 1 KB tool result",
    work: { steps: 1000, deltas: 1, warm_up },
    measures: [{ ...per_step(1000), targets: { "pi-coding": 30 } }],
  },
  synced: {
    title: "1,000 steps of a tool that writes, synced each step",
    work: { steps: 1000, deltas: 1, writes: true, warm_up },
    peers: ["pi-coding", "floor"],
    measures: [per_step(1000)],
  },
  short: {
    title: "100 steps",
    work: { steps: 100, deltas: 1, warm_up },
    measures: [per_step(100)],
  },
  deltas: {
    title: "100,000 text deltas to a listener",
    work: { steps: 1, deltas: 100_000, warm_up },
    measures: [ms],
  },
  iterated: {
    title: "The same, read with `for await`",
    work: { steps: 1, deltas: 100_000, iterate: true, warm_up },
    peers: ["pi-core", "floor"],
    measures: [ms],
  },
  equipped: {
    title: "1,000 steps with every hook tapped and a secret to redact",
    work: { steps: 1000, deltas: 1, equipped: true, warm_up: { ...warm_up, equipped: true } },
    peers: ["pi-core"],
    measures: [per_step(1000)],
  },
  equipped_deltas: {
    title: "100,000 text deltas, likewise",
    work: { steps: 1, deltas: 100_000, equipped: true, warm_up: { ...warm_up, equipped: true } },
    peers: ["pi-core"],
    measures: [ms],
  },
  concurrent: {
    title: "1,000 concurrent sessions of 5 steps",
    work: { sessions: 1000, steps: 5, deltas: 1, warm_up },
    measures: [
      { ...ms, targets: { "pi-coding": 2 } },
      { unit: "MiB", of: ({ mib }) => mib, targets: { "pi-coding": 2 } },
    ],
  },
  reopen: {
    title: "Reopen 10,000 messages",
    work: { steps: 5000, deltas: 1, reopen: true },
    peers: ["pi-coding", "floor"],
    measures: [ms],
  },
  start: {
    title: "Process start to the end of one turn",
    work: { steps: 2, deltas: 1 },
    measures: [{ unit: "ms", of: ({ start_ms }) => start_ms }],
  },
};

const wanted = (variable, name) => process.env[variable]?.split(",").includes(name) ?? true;

print_header();
for (const [name, { title, work, peers = PEERS, measures }] of Object.entries(ROWS)) {
  if (!wanted("ROWS", name)) continue;
  const chosen = peers.filter((peer) => wanted("SUBJECTS", peer));
  const [ours, ...theirs] = await compare(["downcity", ...chosen].map((subject) => [subject, work]));
  for (const { unit, of, targets } of measures) {
    for (const [index, peer] of chosen.entries()) {
      const ratio = theirs[index] && of(theirs[index]) / of(ours);
      const their_figure = theirs[index] ? figure(of(theirs[index])) : `cut off after ${CUT_OFF_MS / 1000} s`;
      const target = targets?.[peer];
      const first = index === 0 ? [title, `${figure(of(ours))} ${unit}`] : ["", ""];
      print_row(...first, `${peer} ${their_figure}`, ratio, target ? `≥ ${target}×` : "", target && ratio >= target);
    }
  }
}
