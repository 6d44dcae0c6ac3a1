import { globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Agent } from "@downcity/agent";
import { expect, onTestFinished, test } from "vitest";
import mcp from "../src/index.ts";
import { signed_server } from "./servers/signed.mjs";
import { host_with, tool_names } from "./support.ts";

const WHOAMI = "mcp_docs_whoami";
const MASKED = "You hold [redacted:MCP_TOKEN].";
const SIGN_IN_REQUIRED = { code: "MCP_SIGN_IN_REQUIRED", message: expect.stringContaining("/mcp login docs") };

async function setup({ config, ...options } = {}) {
  const server = await signed_server();
  onTestFinished(server.close);
  const log = [];
  const mcpServers = { docs: { url: server.url, ...config } };
  const host = await host_with(mcpServers, { on_log: (entry) => log.push(entry), ...options });
  const link = async () => /<(http\S+)>/.exec((await host.command("mcp", "login docs")).text)[1];
  // Like a browser, `fetch` follows the authorisation server's redirect to the callback.
  const sign_in = async () => (await fetch(await link())).text();
  return { ...server, host, log, mcpServers, link, sign_in };
}

const last_address = async (link) => (await fetch(link, { redirect: "manual" })).headers.get("location");

test("sign-in brings the tools, outlives a restart, and leaves the tokens in private storage alone", async () => {
  const { host, provider, seen, log, sign_in } = await setup({
    config: { headers: { "X-Team": "blue" } },
    replies: ["Sign in first.", { calls: [{ name: WHOAMI }] }, { calls: [{ name: WHOAMI }] }, "Done."],
  });
  expect(await tool_names(host)).toEqual([]);
  expect(log).toContainEqual(expect.objectContaining({ level: "warn", message: SIGN_IN_REQUIRED.message }));
  await host.prompt("Who am I?");
  expect(JSON.stringify(host.model.requests[0])).toContain("/mcp login docs");

  expect(await sign_in()).toContain("You are signed in");
  expect(await host.shown()).toEqual(['Signed in. MCP server "docs" is connected: 1 tool, 0 prompts.']);
  expect(await host.call(WHOAMI)).toBe(MASKED);
  expect(seen.issuer_headers).not.toContain("x-team");

  await host.restart();
  expect(await host.call(WHOAMI)).toBe(MASKED);
  seen.is_broken = true;
  await expect(host.call(WHOAMI)).rejects.toThrow("Cannot serve [redacted:MCP_TOKEN]");
  seen.is_broken = false;
  const { events } = await host.prompt("And now?");

  const has_token = (text) => provider.issued.some((token) => text.includes(token));
  expect(has_token(JSON.stringify([host.model.requests, events, log, process.env]))).toBe(false);
  const files = [host.workspace.storage.local_root, host.path].flatMap((cwd) =>
    globSync(["**/*", "**/.*", "**/.*/**/*"], { cwd }).map((path) => join(cwd, path)),
  );
  const holders = [...new Set(files)].filter(
    (path) => statSync(path).isFile() && has_token(readFileSync(path, "utf8")),
  );
  expect(holders).toEqual([expect.stringMatching(/plugins\/mcp\/.+\/oauth-/)]);
  expect(statSync(holders[0]).mode & 0o077).toBe(0);
  await expect(host.call("read", { file_path: holders[0] })).rejects.toMatchObject({ code: "PATH_OUTSIDE_WORKSPACE" });
});

test("a token is refreshed once for all callers, and kept while the authorisation server is down", async () => {
  const { host, provider, mcpServers, sign_in } = await setup();
  await sign_in();
  await using twin = new Agent({ id: host.agent.id, plugins: [mcp({ mcpServers })] });
  const workspace = host.workspace.sibling();
  const call_twin = () => twin.call_tool({ workspace, name: WHOAMI, input: {} });
  await call_twin();

  provider.tokens.clear();
  expect(await Promise.all([host.call(WHOAMI), call_twin(), host.call(WHOAMI)])).toEqual([MASKED, MASKED, MASKED]);
  expect(provider.refreshes).toBe(1);

  provider.tokens.clear();
  provider.is_down = true;
  await expect(host.call(WHOAMI)).rejects.toThrow("could not be refreshed");
  Object.assign(provider, { is_down: false, expires_in: 0 });
  expect(await host.call(WHOAMI)).toBe(MASKED);

  // The server would still take this token, but it has said that it expired.
  const before = provider.refreshes;
  provider.expires_in = 3600;
  await host.call(WHOAMI);
  expect(provider.refreshes).toBe(before + 1);

  provider.tokens.clear();
  provider.refresh_tokens.clear();
  await expect(host.call(WHOAMI)).rejects.toMatchObject(SIGN_IN_REQUIRED);
  await sign_in();
  expect(await call_twin()).toBe(MASKED);
});

test("a browser on another machine finishes with its last address, in another process too", async () => {
  const { host, link } = await setup();
  const stale = await last_address(await link());
  const address = await last_address(await link());
  expect((await fetch(address.replace(/state=[^&]+/, "state=forged"))).status).toBe(404);
  await host.restart();
  await expect(fetch(address)).rejects.toThrow("fetch failed");

  await expect(host.command("mcp", `login docs ${stale}`)).rejects.toThrow("not from the latest sign-in");
  expect((await host.command("mcp", `login docs ${address}`)).text).toMatch(/^Signed in/);
  expect(await host.call(WHOAMI)).toBe(MASKED);
  await expect(host.command("mcp", `login docs ${address}`)).rejects.toThrow("No sign-in is waiting");

  const refused = (await last_address(await link())).replace(/code=[^&]+/, "error=access_denied");
  expect(await (await fetch(refused)).text()).toContain("failed (access_denied)");
  expect(await host.call(WHOAMI)).toBe(MASKED);
});

test("a server that wants more scope gets it at the next sign-in, with a client that was registered by hand", async () => {
  const client = { client_id: "by-hand", client_secret: "a-secret-of-the-client" };
  const { host, provider, seen, link } = await setup({ config: { oauth: client } });
  const sign_in = async () => {
    const page = new URL(await link());
    await provider.clientsStore.registerClient({ ...client, redirect_uris: [page.searchParams.get("redirect_uri")] });
    await fetch(page);
    return page.searchParams.get("scope");
  };
  expect(await sign_in()).toBe("read");
  seen.scopes = ["write"];
  await expect(host.call(WHOAMI)).rejects.toThrow("needs more permissions");
  expect(await sign_in()).toBe("read write");
  expect(await host.call(WHOAMI)).toBe(MASKED);
  expect([...provider.clientsStore.clients.keys()]).toEqual(["by-hand"]);
});

test("a token goes to no other address, and signing out revokes it", async () => {
  const { host, provider, mcpServers, url, sign_in } = await setup();
  await sign_in();
  await host.restart({ plugins: [mcp({ mcpServers: { docs: { url: `${url}?moved` } } })] });
  expect(await tool_names(host)).toEqual([]);

  await host.restart({ plugins: [mcp({ mcpServers })] });
  expect((await host.command("mcp", "logout docs")).text).toBe('Signed out of "docs". Its tokens are revoked.');
  expect([provider.tokens.size, provider.refresh_tokens.size]).toEqual([0, 0]);
  expect(await tool_names(host)).toEqual([]);
  expect((await host.command("mcp", "logout")).text).toContain("not signed in");
  await expect(host.command("mcp", "login dogs")).rejects.toThrow("Name one of the MCP servers: docs");
  await expect(host_with({ docs: { url, oauth: false } })).rejects.toThrow(/did not start.*401/);
});
