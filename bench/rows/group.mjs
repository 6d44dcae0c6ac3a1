// A Group's round must cost the same however long the chat is, and its members must run in parallel.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, Group } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { figure, in_scratch, median, print_header, print_row, timed } from "../lib/report.mjs";

const ROUNDS = 1000;
/** The cost at round n is the mean of this many rounds up to it. */
const WINDOW = 50;
const RUNS = 5;
const MODEL_MS = 200;

/** Gives `work` a chat on disk. `chosen(n)` says whether every member answers after the nth decision. */
function with_chat({ size, reply, chosen }, work) {
  return in_scratch(async (folder) => {
    const storage = new LocalStorage({ root: join(folder, "storage") });
    const members = Array.from({ length: size }, (_, n) => new Agent({ id: `m${n}`, model: scripted_model(reply) }));
    const decisions = [];
    const decision = (request) => {
      const value = chosen(decisions.length);
      decisions.push({ at: performance.now(), bytes: Buffer.byteLength(JSON.stringify(request)) });
      return { answers: request.questions.map(({ id }) => ({ question_id: id, value, probability: 1 })) };
    };
    const group = new Group({ id: "bench", members, storage, model: { decision }, max_rounds: ROUNDS });
    try {
      const workspace = new Workspace({ id: "bench", path: join(folder, "project"), storage });
      return await work(await group.sessions.create({ workspace }), decisions);
    } finally {
      await group.dispose();
      await Promise.all(members.map((member) => member.dispose()));
    }
  });
}

async function say(chat, query) {
  await chat.prompt({ query });
  await chat.idle();
}

const replies_in = async (chat) => (await chat.messages()).filter(({ sender_type }) => sender_type === "agent").length;

/** One long relay, or a user's message before each round, which then takes a second decision to end. */
function long_chat(relay) {
  const reply = (_request, index) => `Step ${index} is done. ${"Some words about it. ".repeat(10)}`;
  const chosen = (n) => (relay ? n < ROUNDS : n % 2 === 0);
  return with_chat({ size: 2, reply, chosen }, async (chat, decisions) => {
    for (let n = 0; n < (relay ? 1 : ROUNDS); n++) await say(chat, `Request ${n}`);
    assert.equal(await replies_in(chat), 2 * ROUNDS);
    const after = (round) => decisions[relay ? round : 2 * round - 1];
    const at = (round) => ({
      us: ((after(round).at - after(round - WINDOW).at) * 1000) / WINDOW,
      bytes: after(round).bytes,
    });
    return { early: at(100), late: at(ROUNDS) };
  });
}

function slow_round(size) {
  const reply = (_request, index) => sleep(MODEL_MS, `Reply ${index}`);
  return with_chat({ size, reply, chosen: (n) => n % 2 === 0 }, async (chat) => {
    await say(chat, "Enter the Workspace.");
    const times = [];
    for (let run = 0; run < RUNS; run++) times.push(await timed(() => say(chat, "Everybody, please.")));
    assert.equal(await replies_in(chat), size * (RUNS + 1));
    return median(times);
  });
}

function print_within(work, ours, base, unit, compared) {
  print_row(
    work,
    `${figure(ours)} ${unit}`,
    `${compared} ${figure(base)} ${unit}`,
    ours / base,
    "≤ 1.5×",
    ours <= 1.5 * base,
  );
}

print_header();
// Without this the early rounds would pay for compiling, and flatter the late ones.
await long_chat(false);
for (const relay of [true, false]) {
  const runs = [];
  for (let run = 0; run < RUNS; run++) runs.push(await long_chat(relay));
  const row = (work, key, unit) => {
    const [late, early] = ["late", "early"].map((when) => median(runs.map((run) => run[when][key])));
    print_within(work, late, early, unit, "at round 100:");
  };
  row(`Group of 2, round 1,000 ${relay ? "of one relay" : "with a prompt for each"}`, "us", "µs");
  if (relay) row("Decision request at round 1,000", "bytes", "bytes");
}
print_within(
  `Round of 20 members whose model takes ${MODEL_MS} ms`,
  await slow_round(20),
  await slow_round(1),
  "ms",
  "1 member:",
);
