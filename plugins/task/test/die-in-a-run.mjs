import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Workspace } from "@downcity/workspace";
import task from "../src/index.ts";

const [path, root] = process.argv.slice(2);
const agent = new Agent({
  id: "a",
  model: scripted_model(() => process.kill(process.pid, "SIGKILL")),
  plugins: [task],
});
const workspace = new Workspace({ id: "w", path, storage: new LocalStorage({ root }) });
await agent.call_tool({ workspace, name: "task_schedule", input: { prompt: "Work.", in_minutes: 0 } });
