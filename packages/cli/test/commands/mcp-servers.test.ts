// @module-tag slow
import { execFileSync } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { signed_server } from "../../../../plugins/mcp/test/servers/signed.mjs";
import { connect_editor } from "../../../acp/test/editor.ts";
import { config_files, KEY, PATIENT, project, provider_server } from "../support/index.ts";

const link_in = (text) => /<(http\S+)>/.exec(text)[1];

test("with no config, .mcp.json needs trust, and short commands sign in to its server and out", async () => {
  const { url, provider, close } = await signed_server();
  onTestFinished(close);
  const mcpServers = { docs: { type: "http", url: "${DOCS_URL}" } };
  const folder = project({ ".mcp.json": JSON.stringify({ mcpServers }) }, { trusted: false });
  execFileSync("git", ["init", "-q"], { cwd: folder.path });
  const run = (...args) => folder.run(args, { env: { DOCS_URL: url, ANTHROPIC_API_KEY: KEY } });

  const refused = await run("tools");
  expect(refused.code).not.toBe(0);
  expect(refused.stderr).toMatch(/not trusted.*\.mcp\.json/);
  expect(await run("trust")).toMatchObject({ code: 0 });

  const begun = await run("run", "/mcp login docs");
  expect(begun).toMatchObject({ code: 0, stderr: expect.stringContaining("needs you to sign in") });
  const address = (await fetch(link_in(begun.stdout), { redirect: "manual" })).headers.get("location");
  expect((await run("run", `/mcp login docs ${address}`)).stdout).toContain("Signed in.");
  expect((await run("call", "mcp_docs_whoami")).stdout).toContain("You hold [redacted:MCP_TOKEN]");
  expect((await run("run", "/mcp logout docs")).stdout).toContain("revoked");
  expect(provider.tokens.size).toBe(0);
});

test("an editor supplies a server, signs in to it, and the model calls it", async () => {
  const { url, close } = await signed_server();
  onTestFinished(close);
  const model = await provider_server([["editor_docs_whoami"], "Done."]);
  const folder = project(config_files(model));
  const { child, done } = folder.start(["acp"], { input: true });
  const input = Readable.toWeb(child.stdout).pipeThrough(new TextEncoderStream());
  const editor = await connect_editor(Writable.toWeb(child.stdin), input);
  const id = await editor.open(folder.path, { mcpServers: [{ type: "http", name: "docs", url, headers: [] }] });

  await editor.prompt(id, "/editor_mcp login docs");
  expect(await (await fetch(link_in(editor.text()))).text()).toContain("You are signed in");
  await expect.poll(() => editor.text(), PATIENT).toContain("Signed in.");
  await editor.prompt(id, "Who am I?");
  expect(JSON.stringify(model.requests.at(-1))).toContain("You hold [redacted:MCP_TOKEN]");
  child.stdin.end();
  expect((await done).code).toBe(0);
});
