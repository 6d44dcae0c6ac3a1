// Each of these packages has its own copy of the types that they pass to each other.
import { Agent, Group } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { define_action, define_plugin } from "@downcity/plugin-api";
import memory from "@downcity/plugin-memory";
import coding from "@downcity/preset-coding";
import { DockerSandbox } from "@downcity/sandbox-docker";
import { LocalSandbox } from "@downcity/sandbox-local";
import { VmSandbox } from "@downcity/sandbox-vm";
import { isolate_plugin } from "@downcity/sandbox-vm/plugin";
import { PostgresStorage } from "@downcity/storage-postgres";
import { Shell, Workspace } from "@downcity/workspace";

const agent = new Agent({
  id: "all",
  model: scripted_model([]),
  tools: { now: define_action({ description: "The time.", execute: () => Date.now() }) },
  plugins: [coding(), memory, define_plugin({ name: "own" }), await isolate_plugin({ path: "theirs.ts" })],
});
const group = new Group({ id: "team", members: [agent] });
const storage = new PostgresStorage({ url: "postgres://localhost/all" });
for (const sandbox of [new LocalSandbox(), new VmSandbox(), new DockerSandbox({ image: "node:24" })]) {
  const workspace = new Workspace({ id: "all", path: ".", storage, shell: new Shell({ sandbox }) });
  await agent.sessions.create({ workspace });
  await group.sessions.create({ workspace });
}

// @ts-expect-error The types have not become `any`.
new Shell({ sandbox: storage });
