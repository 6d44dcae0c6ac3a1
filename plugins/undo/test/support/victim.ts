// Runs one turn, and then undoes and redoes it for ever. It prints a line at each stage, so that a test can kill it there.
import { writeSync } from "node:fs";
import { open_agent } from "./agent.ts";

const [folder, sandbox, id, query] = process.argv.slice(2);
const { agent, workspace } = await open_agent(folder, sandbox);
const session = await agent.sessions.create({ workspace, id });
session.subscribe(({ type }) => type === "tool_call" && writeSync(1, "call\n"));
await (await session.prompt({ query })).finished;
for (;;) {
  for (const name of ["undo", "redo"]) {
    writeSync(1, "restore\n");
    await session.command({ name });
  }
}
