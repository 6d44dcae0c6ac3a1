// Works on one session for ever, and says on stdout what it has been told is stored, and each time that a tool runs.
import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { asker } from "./crash-parts.ts";

const [path, root, id, mode] = process.argv.slice(2);
const say = (...words) => writeSync(1, `${words.join(" ")}\n`);
const effect = async ({ n }) => {
  say("ran", n);
  await sleep(mode === "hang" ? 1e6 : Math.random() * 3);
  return "x".repeat(Math.random() * 3000);
};
const tool = (extras) => ({ description: "", execute: effect, ...extras });
const tools = { change: tool(), look: tool({ read_only: true }), pay: tool({ approval: true }) };
const step = (query) => {
  const own = ["look", "look", "change", "pay", ...(mode === "asking" ? ["asker_ask", "asker_task"] : [])];
  const names = query === "child" ? ["pay", "asker_ask"] : own;
  return { calls: names.map((name) => ({ name, input: { n: crypto.randomUUID() } })) };
};
const model = scripted_model(({ prompt }) =>
  prompt.at(-1).role === "tool" ? "Done." : step(prompt.at(-1).content[0].text),
);
const agent = new Agent({
  id: "a",
  model,
  tools,
  plugins: [asker],
  context_window: 1e9,
  on_approval: () => sleep(1, true),
});
const workspace = new Workspace({ id: "w", path, storage: new LocalStorage({ root }) });
const session = await agent.sessions.create({ workspace, id });
session.subscribe((event) => event.type === "tool_result" && !event.error && say("result", event.call_id));
session.subscribe(async ({ type, question_id, message, child_id = id }) => {
  if (type !== "question") return;
  await sleep(Math.random() * 3);
  await session.answer({ question_id, value: question_id });
  say("answered", child_id, message, question_id);
});

for (let n = 0; ; n++) {
  try {
    if (mode === "asking") void session.command({ name: "ask", args: `command-${n}` });
    const turn = await session.prompt({ query: `prompt-${n}` });
    say("accepted", `prompt-${n}`);
    const { turn_id, error } = await turn.finished;
    if (error) throw error;
    say("finished", turn_id);
  } catch (error) {
    say("failed", error.code);
    break;
  }
}
await agent.dispose().catch(() => {});
