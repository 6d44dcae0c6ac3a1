import { Agent } from "@downcity/agent";
import { LocalStorage, Workspace } from "@downcity/workspace";
import memory from "../src/index.ts";

const [path, root, word] = process.argv.slice(2);
await using agent = new Agent({ id: "a", plugins: [memory] });
const workspace = new Workspace({ id: "w", path, storage: new LocalStorage({ root }) });
const save = (_, index) => agent.call_tool({ workspace, name: "memory_save", input: { text: `${word} ${index}` } });
await Promise.all(Array.from({ length: 40 }, save));
