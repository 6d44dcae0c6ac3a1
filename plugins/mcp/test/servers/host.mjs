// A host that prints the process id of its server and waits to be killed.
import { Agent } from "@downcity/agent";
import { MemoryStorage, Workspace } from "@downcity/workspace";
import mcp from "../../src/index.ts";

const agent = new Agent({ id: "doomed", plugins: [mcp({ mcpServers: { s: JSON.parse(process.argv[2]) } })] });
const workspace = new Workspace({ id: "here", path: process.cwd(), storage: new MemoryStorage() });
console.log(await agent.call_tool({ workspace, name: "mcp_s_pid" }));
