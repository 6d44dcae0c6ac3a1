import { Agent } from "@downcity/agent";
import { define_plugin } from "@downcity/plugin-api";
import { MemoryStorage } from "@downcity/workspace/memory";
import { map_workspace } from "../../../../examples/edge/map-workspace.ts";
import { scripted_model } from "../../../testing/src/scripted-model.ts";

const audit = define_plugin({
  name: "audit",
  instruction: "Every change is audited.",
  enter_workspace: async ({ files }) => ({ names: (await files.list(".")).map(({ name }) => name) }),
  on_event: ({ type }, { state }) => type === "turn_start" && state.names.push("turn_start"),
  before_tool: ({ name }) => (name === "write" ? "ask" : "allow"),
  after_tool: ({ name }, { storage }) => storage.update("calls", (calls = []) => [...calls, name]).then(() => {}),
  actions: {
    report: {
      description: "Say what was called, and report again each night.",
      async execute(_, { state, storage, schedule }) {
        await schedule.set({ id: "nightly", action: "report", cron: "0 3 * * *", time_zone: "Europe/Paris" });
        return { names: state.names, calls: await storage.get("calls"), jobs: (await schedule.list()).length };
      },
    },
  },
});

/** A turn with an attachment, tools, a plugin and an approval, and then a second Agent that reads the session. */
export async function whole_turn() {
  const texts = new Map([["src/greeting.txt", "hello"]]);
  const workspace = map_workspace("edge", texts, new MemoryStorage());
  const calls = [
    { name: "read", input: { file_path: "src/greeting.txt" } },
    { name: "read", input: { file_path: "../secret.txt" } },
    { name: "read", input: { file_path: 7 } },
    { name: "write", input: { file_path: "src/greeting.txt", content: "你好" } },
    { name: "audit_report" },
  ].map((call, index) => ({ ...call, id: String(index) }));
  const model = scripted_model([{ calls }, { text: ["Trans", "lated."] }]);
  const agent = new Agent({ id: "translator", model, plugins: [audit] });
  const session = await agent.sessions.create({ workspace });
  const glossary = { type: "file", media_type: "text/plain", data: new TextEncoder().encode("hello = 你好") };
  const turn = await session.prompt({ query: [{ type: "text", text: "Translate the greeting." }, glossary] });
  const results = [];
  for await (const event of turn) {
    if (event.type === "tool_result") results[event.call_id] = event.error ?? event.output;
    if (event.type === "approval_request") await session.respond({ approval_id: event.approval_id, approved: true });
  }
  const { text, error } = await turn.finished;
  await agent.dispose();

  const later = new Agent({ id: "translator" });
  const messages = await (await later.sessions.get(session.id, { workspace })).messages();
  await later.dispose();
  const asked = JSON.stringify(model.requests[0]?.prompt ?? "");
  return {
    text: error?.message ?? text,
    results,
    greeting: texts.get("src/greeting.txt"),
    told: ["audited", "hello = 你好"].every((part) => asked.includes(part)),
    stored: messages.length,
  };
}
