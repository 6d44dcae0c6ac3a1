// @module-tag slow
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { RemoteHost } from "@downcity/agent/client";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { use_postgres } from "../../../storage-postgres/test/support/fixture.ts";
import { make_fleet } from "./fleet.ts";

const postgres = use_postgres();
const soon = (read) => expect.poll(read, { timeout: 120_000, interval: 50 });

const FILES = {
  "quick.mjs": `import { scripted_model } from "@downcity/agent/testing";
    export default scripted_model(() => "quick " + process.pid);`,
  "careful.mjs": `import { scripted_model } from "@downcity/agent/testing";
    const ask = { calls: [{ name: "work_gated", input: { tag: "gated" } }] };
    export default scripted_model(({ prompt }) => (prompt.at(-1).role === "tool" ? "careful " + process.pid : ask));`,
  "yes.mjs": `export default {
    decision: ({ questions }) => ({ answers: questions.map(({ id }) => ({ question_id: id, value: true, probability: 1 })) }),
  };`,
};

test("two serve processes share a group chat, and one carries on when the other is killed", async () => {
  const folder = temp_folder();
  const fleet = make_fleet(folder, postgres.server.url, { schema: postgres.schema, lease_ms: 3000 });
  onTestFinished(fleet.stop);
  const agents = { quick: { model: "./quick.mjs" }, careful: { model: "./careful.mjs", plugins: ["./work.mjs"] } };
  const groups = { team: { members: ["quick", "careful"], dispatch_strategy: "./everyone.mjs" } };
  fleet.configure({ agents, groups });
  for (const [name, source] of Object.entries(FILES)) writeFileSync(join(folder, "project", name), source);
  const hosts = await fleet.add_hosts(2);
  const [first, second] = hosts.map(({ child }) => child.pid);
  const [one, two] = hosts.map(({ url }) => new RemoteHost({ url, token: "the-token-of-every-host" }).group("team"));
  const texts = async (chat) => (await chat.messages()).map(({ text, reason }) => reason ?? text);

  /** A chat that the first host runs, in which `quick` has answered and `careful` waits for approval. */
  async function held(open) {
    const here = await open(one.sessions);
    const there = await two.sessions.get(here.id);
    const heard = [];
    onTestFinished(there.subscribe(({ agent_id, event }) => event && heard.push(`${agent_id} ${event.type}`)));
    await there.idle();
    await here.prompt({ query: "go" });
    await soon(() => heard).toEqual(expect.arrayContaining(["quick turn_finish", "careful approval_request"]));
    return { there, answer: { approval_id: (await there.approvals())[0].approval_id, approved: true } };
  }

  const stopped = await held((sessions) => sessions.create());
  await stopped.there.prompt({ query: "more" });
  await stopped.there.stop();
  expect(await texts(stopped.there)).toEqual(["go", "more", `quick ${first}`, "stopped"]);

  const approved = await held((sessions) => sessions.create());
  await approved.there.respond(approved.answer);
  await approved.there.idle();
  expect(await texts(approved.there)).toEqual(["go", `quick ${first}`, `careful ${first}`]);

  const own = await held((sessions) => sessions.self());
  hosts[0].child.kill("SIGKILL");
  await own.there.respond(own.answer);
  await own.there.idle();
  expect(await texts(own.there)).toEqual(["go", `quick ${first}`, `careful ${second}`]);
  expect(fleet.runs().map(([, pid]) => Number(pid))).toEqual([first, second]);
}, 300_000);

test("a Group that is deleted on one host, while another has its chat open, leaves no history", async () => {
  const folder = temp_folder();
  const fleet = make_fleet(folder, postgres.server.url, { schema: postgres.schema });
  onTestFinished(fleet.stop);
  const agents = { careful: { model: "./careful.mjs", plugins: ["./work.mjs"] } };
  const groups = { fixed: { members: ["careful"], model: "./yes.mjs" } };
  fleet.configure({ agents, groups });
  for (const [name, source] of Object.entries(FILES)) writeFileSync(join(folder, "project", name), source);
  const hosts = await fleet.add_hosts(2);
  const token = "the-token-of-every-host";
  const [one, two] = hosts.map(({ url }) => new RemoteHost({ url, token }).group("made"));
  const body = JSON.stringify({ id: "made", name: "Made", members: ["careful"], model: "./yes.mjs" });
  const create = async () =>
    (
      await fetch(`${hosts[0].url}v1/groups`, { method: "POST", body, headers: { authorization: `Bearer ${token}` } })
    ).json();

  await create();
  const chat = await two.sessions.self();
  await chat.prompt({ query: "go" });
  await soon(() => chat.approvals()).toHaveLength(1);
  await one.remove();
  await expect(two.info()).rejects.toMatchObject({ code: "GROUP_NOT_FOUND" });
  expect(await create()).toMatchObject({ id: "made" });
  const fresh = await two.sessions.self();
  expect([await fresh.messages(), await fresh.approvals()]).toEqual([[], []]);
  await fresh.prompt({ query: "again" });
  await soon(() => fresh.approvals()).toHaveLength(1);
  await fresh.stop();
  expect(fleet.runs()).toEqual([]);
}, 300_000);
