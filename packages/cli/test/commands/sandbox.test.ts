// @module-tag slow
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { internet, needs } from "../../../sandbox-local/test/support.ts";
import { fresh_clone, provider_server } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";

needs("curl");

const results = (server) => server.requests.slice(1).map(({ messages }) => messages.at(-1).content);

test("with nobody there, a new domain fails at once, and --yes does not widen the sandbox", async () => {
  const folder = temp_folder();
  const server = await provider_server([
    ["shell_exec", { cmd: "curl -sSf a.test" }],
    ["shell_exec", { cmd: `touch ${folder}/made`, allow: { write: [folder] } }],
    "I could not.",
  ]);
  const { code, stdout } = await fresh_clone({}, server).run(["run", "--yes", "Go."]);
  expect([code, stdout]).toEqual([0, "I could not.\n"]);
  expect(results(server)).toEqual([
    expect.stringContaining("the sandbox refused a.test, as nobody has allowed it"),
    expect.stringContaining("--yes does not widen the sandbox"),
  ]);
  expect(existsSync(`${folder}/made`)).toBe(false);
});

test("the chat asks, even with --yes, and what is allowed for the project is listed and withdrawn", async (context) => {
  await internet();
  const server = await provider_server([
    ["shell_exec", { cmd: "curl -sSf a.test b.test" }],
    ["shell_exec", { cmd: "true", allow: { network: true } }],
    "All done.",
  ]);
  const shop = fresh_clone({}, server);
  Object.assign(shop.env, { HTTP_PROXY: process.env.HTTP_PROXY, NO_PROXY: "127.0.0.1" });
  const chat = terminal(context, shop, "chat", "--yes", "Go.");
  for (const domain of ["a.test", "b.test"]) {
    await chat.shows(`wants to connect to ${domain}`);
    chat.type("project");
  }
  await chat.shows("The command would leave the sandbox");
  chat.type("n");
  await chat.shows("All done.");
  expect(results(server)[0]).toBe("page of a.testpage of b.test");
  chat.type("/permissions forget 1");
  await chat.shows("connections to a.test");

  expect((await shop.run(["domains"])).stdout).toBe("b.test\n");
  expect((await shop.run(["domains", "--withdraw", "b.test", "--json"])).json()).toEqual([]);
  expect((await shop.run(["domains", "--withdraw", "b.test"])).stderr).toContain("b.test is not on the list");
});
