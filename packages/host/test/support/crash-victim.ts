// Works on one session for ever, and says on stdout what it has been told is stored, and each time that a tool runs.
import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Workspace } from "@downcity/workspace";

const [path, root, id, mode] = process.argv.slice(2);
const say = (...words) => writeSync(1, `${words.join(" ")}\n`);
const effect = async ({ n }) => {
  say("ran", n);
  await sleep(mode === "hang" ? 1e6 : Math.random() * 3);
  return "x".repeat(Math.random() * 3000);
};
const tool = (extras) => ({ description: "", execute: effect, ...extras });
const tools = { change: tool(), look: tool({ read_only: true }), pay: tool({ approval: true }) };
const step = () => ({
  calls: ["look", "look", "change", "pay"].map((name) => ({ name, input: { n: crypto.randomUUID() } })),
});
const model = scripted_model(({ prompt }) => (prompt.at(-1).role === "tool" ? "Done." : step()));
const agent = new Agent({ id: "a", model, tools, context_window: 1e9, on_approval: () => sleep(1, true) });
const workspace = new Workspace({ id: "w", path, storage: new LocalStorage({ root }) });
const session = await agent.sessions.create({ workspace, id });
session.subscribe((event) => event.type === "tool_result" && !event.error && say("result", event.call_id));

for (let n = 0; ; n++) {
  try {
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
