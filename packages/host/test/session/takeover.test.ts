// @module-tag slow
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { project, run } from "../support/index.ts";

/** Starts or resumes session "s" in a process of its own, and returns its exit code. */
function work({ path, root }, hooks, then = "await turn.finished") {
  const script = `
    import { Agent } from "@downcity/agent";
    import { scripted_model } from "@downcity/agent/testing";
    import { define_plugin } from "@downcity/plugin-api";
    import { LocalStorage, Workspace } from "@downcity/workspace";
    const plugins = [define_plugin({ name: "p", ${hooks} })];
    const agent = new Agent({ id: "a", model: scripted_model(() => ({ calls: [{ name: "find", input: { pattern: "*" } }] })), plugins });
    const workspace = new Workspace({ id: "w", path: process.argv[1], storage: new LocalStorage({ root: process.argv[2] }) });
    const session = await agent.sessions.get("s", { workspace }).catch(() => agent.sessions.create({ workspace, id: "s" }));
    const turn = (await session.resume()) ?? (await session.prompt({ query: "Go" }));
    ${then};
    await agent.dispose();`;
  return spawnSync(process.execPath, ["--input-type=module", "-e", script, path, root], { cwd: import.meta.dirname })
    .status;
}

test("a turn that ends each process that resumes it is failed, and its session goes on", async () => {
  const place = project();
  const codes = Array.from({ length: 6 }, () => work(place, "before_step: () => process.exit(7)"));
  expect(codes).toEqual([7, 7, 7, 7, 7, 0]);
  const session = await place.open({ replies: ["Back."] }).get("s");
  expect(await session.resume()).toBeUndefined();
  expect((await run(session, "Again")).text).toBe("Back.");
});

test("a turn that waits for an approval outlives any number of deaths", async () => {
  const place = project();
  const die =
    'for await (const { type } of turn) if (type === "approval_request") { await new Promise((go) => setTimeout(go, 50)); process.exit(7); }';
  for (let death = 0; death < 6; death++) expect(work(place, 'before_tool: () => "ask"', die)).toBe(7);
  const session = await place.open({ replies: ["Done."] }).get("s");
  const [approval] = await session.approvals();
  expect((await (await session.respond({ ...approval, approved: true })).finished).text).toBe("Done.");
});
