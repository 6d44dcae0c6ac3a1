// @module-tag slow
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, request as forward } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { make_fleet, TOKEN } from "../../../cli/test/serve/fleet.ts";
import { use_postgres } from "../../../storage-postgres/test/support/fixture.ts";
import { button, chat, choose, eventually, link, said, script, send, use_console } from "../support/index.ts";

const postgres = use_postgres();
const app = use_console({ serves: false });

/** A load balancer that sends each request to the next of the hosts that live. */
async function balance(hosts) {
  let count = 0;
  const balancer = createServer((request, response) => {
    const alive = hosts.filter(({ child }) => !child.killed);
    const { method, headers } = request;
    const upstream = forward(new URL(request.url, alive[count++ % alive.length].url), { method, headers }, (answer) => {
      answer.on("error", () => response.destroy()).pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    request.pipe(upstream.on("error", () => response.destroy()));
    response.on("close", () => upstream.destroy());
  });
  await once(balancer.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => balancer.close().closeAllConnections());
  return `http://127.0.0.1:${balancer.address().port}/`;
}

test("a Group is made, used and put away through the console, on PostgreSQL with two hosts of which one dies", async () => {
  const folder = temp_folder();
  const project = join(folder, "project");
  const fleet = make_fleet(folder, postgres.server.url, { schema: postgres.schema, lease_ms: 3000 });
  onTestFinished(fleet.stop);
  for (const name of ["model.ts", "decision.ts", "gate.ts"])
    cpSync(join(import.meta.dirname, "../support/project", name), join(project, name));
  const path = join(project, "downcity.config.json");
  const agents = { fixer: { model: { use: "./model.ts", options: { name: "Fixer" } }, plugins: ["./work.mjs"] } };
  const groups = { fixed: { members: ["fixer"], model: "./decision.ts" } };
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), agents, groups }));
  const hosts = await fleet.add_hosts(2);
  const gated = (tag) => `${tag} ${script({ calls: [{ name: "work_gated", input: { tag } }] }, `Done with ${tag}`)}`;

  const page = await app.open({ address: `${await balance(hosts)}#token=${TOKEN}` });
  await button(page, "New Group").click();
  await page.getByLabel("Name").fill("Fleet");
  await page.getByRole("checkbox", { name: /fixer/ }).check();
  await button(page, "Create Group").click();
  await button(page, "New chat in project").click();
  await page.getByText("They work in project").waitFor();
  await send(page, gated("first"));

  // Each host marks what waits, whichever of them runs it.
  const direct = await Promise.all(hosts.map(({ url }) => app.open({ address: `${url}#token=${TOKEN}` })));
  for (const each of direct) {
    await link(each, /^Work 1 waiting/).click();
    await link(each, /^first.*Needs approval/).click();
  }
  await button(page, "Approve").click();
  for (const each of [page, ...direct]) await said(each, "Done with first");

  await send(page, "Please wait");
  await chat(page).getByText("Fixer heard: Please wait").waitFor();
  await eventually(() => button(page, "Nobody needs to go on").count()).toBe(2);
  // The host that takes a prompt in an idle chat runs its round.
  await send(direct[0], gated("second"));
  await button(page, "Approve").waitFor();
  hosts[0].child.kill("SIGKILL");
  await button(direct[1], "Approve").click();
  await said(page, "Done with second");
  expect(fleet.runs().map(([tag]) => tag)).toEqual(["first", "second"]);
  expect(Number(fleet.runs()[1][1])).toBe(hosts[1].child.pid);

  const third = await fleet.add_host();
  const elsewhere = await app.open({ address: `${third.url}#token=${TOKEN}` });
  await link(elsewhere, /^Work/).click();
  await link(elsewhere, /^first/).click();
  await send(page, gated("third"));
  await button(elsewhere, "Approve").waitFor();
  await choose(elsewhere, "Delete");
  await button(elsewhere, "Delete").click();
  await page.getByRole("alert").getByText("SESSION_NOT_FOUND").waitFor();
  await page.getByText("No group chats yet.").waitFor();
  expect(fleet.runs()).toHaveLength(2);
}, 300_000);
