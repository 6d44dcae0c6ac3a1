// @module-tag slow
import { cpSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RemoteHost } from "@downcity/agent/client";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { BIN, clean_env, PATIENT, start_node } from "../support/index.ts";

const token = "the-token-of-this-test";
const CODE = join(import.meta.dirname, "../../../../test/stored/format-1/code");

/** Projects `a` and `b`, with the same config and one home. */
function projects(workspace = {}) {
  const root = temp_folder();
  const config = {
    workspace,
    agents: { worker: { model: "./model.mjs", plugins: ["./notes.mjs"] } },
    groups: { delivery: { members: ["worker"], model: "./decide.mjs" } },
  };
  for (const name of ["a", "b"]) {
    cpSync(CODE, join(root, name), { recursive: true });
    writeFileSync(join(root, name, "downcity.config.json"), JSON.stringify(config));
  }
  return root;
}

async function serve(root, name) {
  const env = { ...clean_env(join(root, "home")), DOWNCITY_TOKEN: token, DOWNCITY_TRUST: "1" };
  const { child, output, done } = start_node([BIN, "serve", "--port", "0"], { cwd: join(root, name), env });
  await expect.poll(() => output.stdout !== "" || child.exitCode !== null, PATIENT).toBe(true);
  expect(output.stdout, output.stderr).toContain("http://");
  const host = new RemoteHost({ url: output.stdout.trim(), token });
  return { host, own: await host.group("delivery").sessions.self(), stop: () => child.kill("SIGTERM") && done };
}

async function say(chat, query) {
  await chat.prompt({ query });
  await chat.idle();
  return (await chat.messages()).at(-1).text;
}

test.each([
  ["the default ids", {}],
  ["one Workspace id", { id: "shop" }],
])("two projects with %s share no Group, and a renamed one keeps its own", async (_, workspace) => {
  const root = projects(workspace);
  const a = await serve(root, "a");
  await say(a.own, "#file");
  await a.own.prompt({ query: "#ship" });
  await expect.poll(() => a.own.approvals(), PATIENT).toHaveLength(1);
  const { model } = await a.host.group("delivery").info();
  await a.host.create_group({ name: "Saved", members: ["worker"], model });
  await a.stop();

  const b = await serve(root, "b");
  expect([await b.own.messages(), await b.own.approvals()]).toEqual([[], []]);
  expect(await say(b.own, "#plan")).not.toContain("the plan");
  expect(await say(b.own, "#notes")).not.toContain("data of main");
  expect((await b.host.info()).groups).toHaveLength(1);
  await b.stop();

  renameSync(join(root, "a"), join(root, "renamed"));
  const { host, own, stop } = await serve(root, "renamed");
  const [{ approval_id }] = await own.approvals();
  await own.respond({ approval_id, approved: true });
  await own.idle();
  expect(await say(own, "#plan")).toContain("the plan");
  expect(await say(own, "#notes")).toContain("data of main");
  expect((await host.info()).groups).toMatchObject([{ id: "delivery" }, { name: "Saved" }]);
  await stop();
});
