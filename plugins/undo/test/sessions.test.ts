// @module-tag slow
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { define_action } from "@downcity/plugin-api";
import { describe, expect, onTestFinished, test } from "vitest";
import undo from "../src/index.ts";
import { undo_host } from "./support/index.ts";
import { follow_prompt, write } from "./support/script.ts";

const PATIENT = { timeout: 45_000 };
const WAIT = "touch started; until [ -e ../go ] || [ -e go ]; do sleep 0.02; done";

/** A second session on the folder. A second host shares nothing with the first but the disk, as another process would. */
async function second_session(host, where) {
  let { agent, workspace } = host;
  if (where !== "one host") {
    agent = new Agent({
      id: where === "another agent" ? "other" : agent.id,
      model: scripted_model(follow_prompt),
      plugins: [undo],
    });
    workspace = workspace.sibling();
    onTestFinished(() => agent.dispose());
  }
  const session = await agent.sessions.create({ workspace });
  return {
    turn: async (...steps) => (await session.prompt({ query: JSON.stringify(steps) })).finished,
    run: async (name, args) => (await session.command({ name, args })).text,
  };
}

describe.each(["one host", "another host", "another agent"])("two sessions, the second in %s", (where) => {
  test("undoing one keeps the other's work, or reports the conflict", async () => {
    const host = await undo_host("seq 9 | tee apart > same");
    const other = await second_session(host, where);
    await host.turn("sed -i s/2/first/ apart same; touch first");
    expect(await other.run("undo")).toContain(where === "another agent" ? "no changes" : (await host.session()).id);
    await other.turn("sed -i s/8/second/ apart; sed -i s/first/second/ same; touch second");
    expect(await host.run("undo")).toMatch(/Conflicts.*\n```\nsame\n```$/);
    expect(host.user("grep [a-z] apart same; ls")).toBe("apart:second\nsame:second\napart\nsame\nsecond\n");
  });

  test("what the other changes during a command is not taken for that command's", async () => {
    const host = await undo_host();
    const other = await second_session(host, where);
    const running = host.turn(`${WAIT}; rm go; touch first`);
    await expect.poll(() => host.has("started"), PATIENT).toBe(true);
    await expect((await host.session()).command({ name: "undo" })).rejects.toMatchObject({ code: "UNDO_BUSY" });
    await other.turn(write("written", "x"), "touch commanded");
    host.user("touch go");
    await running;
    expect(await host.run("undo")).toMatch(/Another session.*\n```\ncommanded\n/);
    // Two Agents know only that their commands overlapped, so the first's own changes are in doubt too.
    const doubtful = where === "another agent" ? { first: expect.anything(), started: expect.anything() } : {};
    expect(host.tree()).toEqual({ commanded: expect.anything(), written: expect.anything(), ...doubtful });
    await other.run("undo", "all");
    expect(host.tree()).toEqual(doubtful);
  });
});

test("children's changes are their parent's turn's", async () => {
  const delegate = define_action({
    description: "Delegates.",
    input: { type: "object" },
    read_only: true,
    async execute({ steps }, { sessions, session }) {
      const child = await sessions.create({ parent: session });
      return (await (await child.prompt({ query: JSON.stringify(steps) })).finished).text;
    },
  });
  const host = await undo_host("touch old", { tools: { delegate } });
  const before = host.tree();
  await host.turn(["delegate", { steps: ["touch child", ["delegate", { steps: ["rm old"] }]] }], "touch parent");
  expect(Object.keys(host.tree())).toEqual(["child", "parent"]);
  await host.run("undo");
  expect(host.tree()).toEqual(before);
});

test("a turn that goes on after it was undone can be undone again", async () => {
  const gate = define_action({ description: "Waits.", approval: true, execute: () => "Open." });
  const host = await undo_host("", { tools: { gate } });
  await host.prompt(JSON.stringify([write("a", "a"), ["gate", {}], write("b", "b")]));
  await host.restart();
  const session = await host.session();
  await session.command({ name: "undo" });
  await host.approve();
  expect(Object.keys(host.tree())).toEqual(["b"]);
  await host.run("undo");
  expect(host.tree()).toEqual({});
});

test("a stopped turn can be undone", async () => {
  const host = await undo_host();
  const running = host.prompt(JSON.stringify([WAIT]));
  await expect.poll(() => host.has("started"), PATIENT).toBe(true);
  await (await host.session()).stop();
  await running;
  await host.run("undo");
  expect(host.tree()).toEqual({});
});

test("each turn's card names its changes, and its buttons act on that turn", async () => {
  const host = await undo_host("seq 3 > a; touch gone");
  await host.turn("sed -i s/2/--two/ a; rm gone; echo x > 'b `c`'");
  await host.turn("true");
  await host.turn("seq 2 > later");
  const session = await host.session();
  const press = async (label, at = session) => {
    const { command, args } = (await at.shown())[0].actions.find((action) => action.label === label);
    return (await at.command({ name: command, args })).text;
  };
  const files = '- `a` +1 −1\n- `"b \\u0060c\\u0060"` new, +1\n- `gone` deleted';
  const later = "**Changed 1 file**\n\n- `later` new, +2";
  expect(await host.shown("card")).toEqual([`**Changed 3 files**\n\n${files}`, later]);
  expect(await press("Diff")).toContain("-2\n+--two");
  expect(await press("Undo", await session.fork())).toContain("no copies of that turn");

  await press("Undo");
  expect(host.user("ls; cat a")).toBe("a\ngone\nlater\n1\n2\n3\n");
  expect(await host.shown("card")).toEqual([`**Undone: the changes to 3 files**\n\n${files}`, later]);
  await host.run("undo");
  await press("Redo");
  expect(host.user("ls")).toBe("a\nb `c`\n");
  expect((await host.shown("card")).map((card) => card.slice(2, 8))).toEqual(["Change", "Undone"]);
});

test.each(["a command", "a prompt"])(
  "a session that begins with %s gets no turns of a removed one of its id",
  async (start) => {
    const host = await undo_host();
    const { agent, workspace } = host;
    const make = () => agent.sessions.create({ workspace, id: "main" });
    const turn = async (session, ...steps) => (await session.prompt({ query: JSON.stringify(steps) })).finished;
    await turn(await make(), write("old", "x"));
    expect(await host.run("undo")).toContain("The latest are in session main.");
    await agent.sessions.remove("main", { workspace });
    expect(await host.run("undo")).toBe("This session has no changes to undo.");

    const again = await make();
    if (start === "a prompt") await turn(again);
    expect((await again.command({ name: "undo" })).text).toBe("This session has no changes to undo.");
    expect(host.read("old")).toBe("x");
  },
);
