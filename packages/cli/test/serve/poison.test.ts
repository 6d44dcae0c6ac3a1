// @module-tag slow
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RemoteHost } from "@downcity/agent/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { missing_postgres, start_postgres } from "../../../storage-postgres/test/support/postgres.ts";
import { PATIENT } from "../support/index.ts";
import { make_fleet, TOKEN } from "./fleet.ts";

let postgres;
beforeAll(async () => {
  postgres = missing_postgres ? undefined : await start_postgres();
});
afterAll(() => postgres?.stop());

const FILES = {
  // It calls the action that the prompt names after a #, and `exit` again and again.
  "stubborn.mjs": `import { scripted_model } from "@downcity/agent/testing";
    export default scripted_model(({ prompt }) => {
      const [, name] = /.*#([a-z]+)/s.exec(JSON.stringify(prompt.findLast(({ role }) => role === "user"))) ?? [];
      return name === "exit" || (name && prompt.at(-1).role === "user") ? { calls: [{ name: "poison_" + name }] } : "Done.";
    });`,
};

async function three_hosts({ skip, onTestFinished }, schema) {
  if (missing_postgres) skip(missing_postgres);
  const folder = temp_folder();
  const fleet = make_fleet(folder, postgres.url, { schema, lease_ms: 3000 });
  onTestFinished(fleet.stop);
  const agents = { worker: { model: "./stubborn.mjs", plugins: ["./poison.mjs"] } };
  const groups = { team: { members: ["worker"], dispatch_strategy: "./everyone.mjs" } };
  fleet.configure({ agents, groups });
  for (const [name, source] of Object.entries(FILES)) writeFileSync(join(folder, "project", name), source);
  const hosts = await fleet.add_hosts(3);
  const living = () => hosts.filter(({ child }) => child.exitCode === null && child.signalCode === null);
  const remote = ({ url }) => new RemoteHost({ url, token: TOKEN, reconnect_ms: 0 });
  /** Asks a host that still lives, without taking any work over. */
  const soon = (read) =>
    expect.poll(() => (living().length > 0 ? read(remote(living()[0])) : "no host lives"), PATIENT);
  async function expect_serving(count) {
    for (const host of living()) {
      const turn = await (await remote(host).agent().sessions.create()).prompt({ query: "Hello." });
      expect(await turn.finished).toMatchObject({ success: true });
    }
    expect(living()).toHaveLength(count);
  }
  return { hosts, living, remote, soon, expect_serving };
}

/** The host may die before it has answered. */
const send = (session, query) => session.prompt({ query }).catch(() => {});

test("three hosts survive a plugin that leaks a rejection and throws in a timer", async (context) => {
  const { hosts, remote, expect_serving } = await three_hosts(context, "leak");
  for (const host of hosts) {
    const turn = await (await remote(host).agent().sessions.create()).prompt({ query: "#leak" });
    expect(await turn.finished).toMatchObject({ success: true });
    await expect.poll(() => host.stderr, PATIENT).toMatch(/not caught: .*missing\.txt/);
    expect(host.stderr).toContain(`poison.mjs: An error was not caught: thrown in ${host.child.pid}`);
  }
  await expect_serving(3);
});

test.for([
  ["action", "#exit"],
  ["before_step", "Hello."],
  ["on_event", "Hello."],
])("a turn whose %s exits the process kills one more host, and then fails", async ([id, query], context) => {
  const { hosts, living, remote, soon, expect_serving } = await three_hosts(context, id);
  await send(await remote(hosts[0]).agent().sessions.create({ id }), query);
  await soon(() =>
    living()
      .map(({ stderr }) => stderr)
      .join(),
  ).toContain("2 processes died");
  const watch = (await remote(living()[0]).agent().sessions.get(id)).watch();
  context.onTestFinished(watch.subscribe(() => {}));
  await soon(() => watch.get_view()).toMatchObject({ status: "idle", result: { error: { code: "TURN_ABANDONED" } } });
  await expect_serving(1);
});

test("a member's turn that exits the process kills one more host, and then fails", async (context) => {
  const { hosts, remote, soon, expect_serving } = await three_hosts(context, "member");
  await send(await remote(hosts[0]).group("team").sessions.create({ id: "chat" }), "#exit");
  await soon(async (host) => (await (await host.group("team").sessions.get("chat")).messages()).at(-1)).toMatchObject({
    reason: "member_failed",
    error: { code: "TURN_ABANDONED" },
  });
  await expect_serving(1);
});

test("a job that exits the process kills one host, and is not run again", async (context) => {
  const { hosts, living, remote, soon, expect_serving } = await three_hosts(context, "job");
  await remote(hosts[0]).agent().call_tool({ name: "poison_plan" });
  await soon(() => living().length).toBe(2);
  await expect_serving(2);
});

test("a repeating job that exits the process kills one more host", async (context) => {
  const { hosts, living, remote, soon, expect_serving } = await three_hosts(context, "cron");
  await remote(hosts[0]).agent().call_tool({ name: "poison_repeat" });
  await soon(() => living().length).toBe(1);
  // The job comes due three more times.
  await new Promise((resolve) => setTimeout(resolve, 3000));
  await expect_serving(1);
});
