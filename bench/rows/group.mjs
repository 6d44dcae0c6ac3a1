// A Group's round must cost the same however long the chat is, and its members must run in parallel.
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, Group } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { figure, in_scratch, median, print_header, print_row, timed } from "../lib/report.mjs";

const ROUNDS = 1000;
/** The cost at round n is the median of this many rounds up to it. */
const WINDOW = 50;
const RUNS = 5;
const MODEL_MS = 200;

/** Gives `work` a chat on disk. `chosen(n)` says whether every member answers after the nth decision. */
function with_chat({ size, reply, chosen }, work) {
  return in_scratch(async (folder) => {
    const storage = new LocalStorage({ root: join(folder, "storage") });
    const members = Array.from({ length: size }, (_, n) => new Agent({ id: `m${n}`, model: scripted_model(reply) }));
    const requests = [];
    const decision = async (request) => {
      const value = await chosen(requests.push(request) - 1);
      return { answers: request.questions.map(({ id }) => ({ question_id: id, value, probability: 1 })) };
    };
    const group = new Group({ id: "bench", members, storage, model: { decision }, max_rounds: ROUNDS });
    try {
      const workspace = new Workspace({ id: "bench", path: join(folder, "project"), storage });
      return await work(await group.sessions.create({ workspace }), requests);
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

/** Gives `work` a chat that is `rounds` long, and a way to play one more: of one relay, or after a prompt of its own. */
function long_chat(relay, rounds, work) {
  const reply = (_request, index) => `Step ${index} is done. ${"Some words about it. ".repeat(10)}`;
  let asked = Promise.withResolvers();
  const held = () => new Promise((answer) => asked.resolve(answer));
  return with_chat({ size: 2, reply, chosen: relay ? held : (n) => n % 2 === 0 }, async (chat, requests) => {
    async function play() {
      if (!relay) return say(chat, "The next step, please.");
      const answer = await asked.promise;
      asked = Promise.withResolvers();
      answer(true);
      await asked.promise;
    }
    if (relay) await chat.prompt({ query: "Every step, please." });
    for (let n = 0; n < rounds - WINDOW; n++) await play();
    const result = await work({ play, bytes: () => Buffer.byteLength(JSON.stringify(requests.at(-1))) });
    assert.equal(await replies_in(chat), 2 * rounds);
    return result;
  });
}

/** The two chats take turns, so that compiling and the machine's other work weigh on both alike. */
async function compare(late, early) {
  const times = [[], []];
  for (let n = 0; n < WINDOW; n++) {
    for (const [index, chat] of [late, early].entries()) times[index].push(1000 * (await timed(chat.play)));
  }
  return { us: times.map(median), bytes: [late.bytes(), early.bytes()] };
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
for (const relay of [true, false]) {
  const { us, bytes } = await long_chat(relay, ROUNDS, (late) =>
    long_chat(relay, 100, (early) => compare(late, early)),
  );
  print_within(
    `Group of 2, round 1,000 ${relay ? "of one relay" : "with a prompt for each"}`,
    ...us,
    "µs",
    "at round 100:",
  );
  if (relay) print_within("Decision request at round 1,000", ...bytes, "bytes", "at round 100:");
}
print_within(
  `Round of 20 members whose model takes ${MODEL_MS} ms`,
  await slow_round(20),
  await slow_round(1),
  "ms",
  "1 member:",
);
