import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Agent } from "@downcity/agent";
import { Workspace } from "@downcity/workspace";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { gate, host, never, project, run } from "../support/index.ts";

const node = (script, ...args) =>
  promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, ...args], {
    cwd: import.meta.dirname,
    timeout: 50_000,
  });

test("a Workspace instance is entered once, and its id is free again after leaving", async () => {
  const { agent, workspace, create } = host({ replies: [() => held.pass().then(never)] });
  const held = gate();
  const other = host({ id: "b" }).agent;
  const session = await create("s");
  await expect(other.sessions.create({ workspace })).rejects.toMatchObject({ code: "WORKSPACE_ALREADY_ENTERED" });
  await other.sessions.create({ workspace: workspace.sibling() });
  const next = workspace.sibling();
  await expect(agent.enter(next)).rejects.toMatchObject({ code: "WORKSPACE_ID_CONFLICT" });

  const turn = await session.prompt({ query: "Go" });
  await held.reached;
  await agent.leave(workspace);
  expect((await turn.finished).stop_reason).toBe("stopped");
  await expect(session.prompt({ query: "Hi" })).rejects.toMatchObject({ code: "WORKSPACE_LEFT" });
  expect(await (await agent.sessions.get("s", { workspace: next })).messages()).toHaveLength(1);
});

test("one Agent works in two Workspaces, and two Agents on one folder keep separate histories", async () => {
  const { open } = project();
  const [a, b] = ["a", "b"].map((id) => open({ id, replies: () => "Ok." }));
  const elsewhere = new Workspace({ id: "elsewhere", path: temp_folder() });
  await run(await a.create("s"), "For a");
  await run(await b.create("s"), "For b");
  await run(await a.agent.sessions.create({ workspace: elsewhere, id: "s" }), "Elsewhere");
  const titles = async ({ agent }, workspace) =>
    (await agent.sessions.list({ workspace })).items.map((item) => item.title);
  expect([await titles(a, a.workspace), await titles(b, b.workspace), await titles(a, elsewhere)]).toEqual([
    ["For a"],
    ["For b"],
    ["Elsewhere"],
  ]);
});

test.each([
  [{}, "`id`"],
  [{ id: "a", instructions: "Hi" }, "`instructions`"],
  [{ id: "a", model: "anthropic/claude" }, "`model`"],
  [{ id: "a", max_steps: 0 }, "`max_steps`"],
  [{ id: "a", model_settings: { maxTokens: 5 } }, "`maxTokens`"],
  [{ id: "a", workspace: {} }, "sessions.create"],
])("a bad option is named: %j", (options, named) => {
  expect(() => new Agent(options)).toThrow(
    expect.objectContaining({ code: "INVALID_OPTION", message: expect.stringContaining(named) }),
  );
});

test("the process exits after dispose, with a turn, an approval and a job outstanding", async () => {
  const script = `
    import { Agent } from "@downcity/agent";
    import { scripted_model } from "@downcity/agent/testing";
    import { define_plugin } from "@downcity/plugin-api";
    import { Workspace } from "@downcity/workspace";
    const plugins = [define_plugin({
      name: "p",
      enter_workspace: ({ schedule }) => schedule.set({ id: "j", action: "t", cron: "0 0 1 1 *" }),
      actions: { t: { description: "", approval: true, execute() {} } },
    })];
    const model = scripted_model([{ calls: [{ name: "p_t" }] }, () => new Promise(() => {})]);
    const agent = new Agent({ id: "exits", model, plugins });
    const workspace = new Workspace({ id: "w", path: process.argv[1] });
    const prompt = async () => (await agent.sessions.create({ workspace })).prompt({ query: "Go", limits: { ms: 1e6 } });
    const turns = [await prompt()];
    for await (const event of turns[0]) if (event.type === "approval_request") break;
    turns.push(await prompt());
    await agent[Symbol.asyncDispose]();
    for (const turn of turns) console.log((await turn.finished).stop_reason);`;
  expect((await node(script, temp_folder())).stdout).toBe("stopped\nstopped\n");
});

test("importing the package loads no config, HTTP, process or schema code", async () => {
  const script = `
    import { registerHooks } from "node:module";
    const loaded = new Set();
    registerHooks({ resolve: (specifier, context, next) => next(specifier, context, loaded.add(specifier)) });
    await import("@downcity/agent");
    // A relative path and a private package are both parts of the agent package itself.
    const own = /^([.]|@downcity.(group|host|model|records|support))/;
    console.log([...loaded].filter((name) => !own.test(name)).sort().join(" "));`;
  expect((await node(script)).stdout.trim().split(" ")).toEqual([
    "@downcity/agent",
    "@downcity/plugin-api",
    "@downcity/workspace/async",
    "@downcity/workspace/checks",
    "@downcity/workspace/memory",
    "@downcity/workspace/protocol",
    "@downcity/workspace/screen",
  ]);
});
