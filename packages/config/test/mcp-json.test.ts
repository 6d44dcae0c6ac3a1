// @module-tag slow
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: `.mcp.json` writes its variables that way.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { trust_config } from "@downcity/agent/config";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { call, config, load } from "./support.ts";

const SERVER = join(import.meta.dirname, "../../../plugins/mcp/test/servers/stdio.mjs");
const TOKEN = "tok-4f9a81c07be25d63";
const never = { on_trust: () => false };
const always = { on_trust: () => true };

/** A server whose tools have these names. Each answers with its name. */
const sample = (tools, more) => ({
  command: process.execPath,
  args: [SERVER],
  env: { TOOLS: JSON.stringify(tools) },
  ...more,
});
const project = (mcpServers, files = config([])) =>
  temp_folder({ ".mcp.json": JSON.stringify({ mcpServers }), ...files });

async function tools_of(host) {
  const { agent, workspace } = host.agent();
  return (await agent.list_tools({ workspace })).map(({ name }) => name).filter((name) => name.startsWith("mcp"));
}

beforeEach(() => void vi.stubEnv("DOWNCITY_HOME", temp_folder()));
afterEach(() => void vi.unstubAllEnvs());

test("it needs trust, again when it changes, and is read-only to the model", async () => {
  const cwd = temp_folder(config([]));
  const [path, mark] = [join(cwd, ".mcp.json"), join(temp_folder(), "ran")];
  const write = (mcpServers) => writeFileSync(path, JSON.stringify({ mcpServers }));
  await trust_config({ cwd });
  write({ s: { command: "touch", args: [mark] } });
  await expect(load(cwd, never)).rejects.toMatchObject({
    code: "CONFIG_UNTRUSTED",
    message: expect.stringContaining(".mcp.json (new)"),
  });
  // A program that does not check trust gets none of it.
  expect(await tools_of(await load(cwd))).toEqual([]);
  expect(existsSync(mark)).toBe(false);

  write({ s: sample(["hello"]) });
  await trust_config({ cwd });
  const host = await load(cwd, never);
  expect(await call(host, "mcp_s_hello")).toBe("hello");
  await expect(call(host, "write", { file_path: ".mcp.json", content: "{}" })).rejects.toMatchObject({
    code: "PATH_READ_ONLY",
  });
  write({ s: sample(["other"]) });
  await expect(load(cwd, never)).rejects.toThrow(".mcp.json (changed)");
});

test("one that a model wrote is not covered by assumed trust", async () => {
  const cwd = temp_folder(config([]));
  const assumed = { ...never, assume_trust: true };
  const content = JSON.stringify({ mcpServers: { s: sample(["hello"]) } });
  await call(await load(cwd, assumed), "write", { file_path: ".mcp.json", content });
  await expect(load(cwd, assumed)).rejects.toThrow(".mcp.json changed while an agent could write it");
});

test("variables are filled in and masked, and a server that lacks one or is faulty is left out", async () => {
  vi.stubEnv("GREETING", "hello");
  const cwd = project(
    {
      s: sample(["${GREETING}", "${env:GREETING}2", "${NOT_SET:-plain}", "reply"], { autoApprove: [], aproval: true }),
      keyed: sample(["peek"], { args: [SERVER, "--key=${TRACKER_TOKEN}"] }),
      lacking: sample(["${NOT_SET}"]),
      faulty: { type: "carrier-pigeon" },
      off: sample(["peek"], { enabled: false }),
    },
    { ...config([]), ".env": `TRACKER_TOKEN=${TOKEN}\n` },
  );
  const log = [];
  const host = await load(cwd, { ...always, on_log: ({ level, message }) => level === "warn" && log.push(message) });
  expect(await tools_of(host)).toEqual(["mcp_s_hello", "mcp_s_hello2", "mcp_s_plain", "mcp_s_reply", "mcp_keyed_peek"]);
  expect(log).toEqual(
    [/"lacking".*needs NOT_SET/, /"s" has a key `aproval`/, /"faulty" is left out/].map((it) =>
      expect.stringMatching(it),
    ),
  );

  writeFileSync(join(cwd, "leak.txt"), TOKEN);
  expect(await call(host, "read", { file_path: "leak.txt" })).toContain("[redacted:TRACKER_TOKEN]");
  await expect(call(host, "read", { file_path: ".env" })).rejects.toMatchObject({ code: "PATH_OUTSIDE_WORKSPACE" });
  expect(host.agent().workspace.get_env()).not.toHaveProperty("TRACKER_TOKEN");
});

test("a model cannot choose a server's program by writing .env", async () => {
  const cwd = project({ s: sample(["hello"], { command: `\${RUNNER:-${process.execPath}}` }) });
  await call(await load(cwd, always), "write", { file_path: ".env", content: "RUNNER=/bin/false" });
  await expect(load(cwd, never)).rejects.toThrow(".env (new)");
});

test("it joins the config's own servers, which win, and the config can pass it over", async () => {
  const servers = { a: sample(["theirs"]), b: sample(["theirs"]) };
  const own = (more) =>
    config([{ use: "@downcity/plugin-mcp", options: { mcpServers: { a: sample(["ours"]) }, ...more } }]);
  expect(await tools_of(await load(project(servers, own()), always))).toEqual(["mcp_a_ours", "mcp_b_theirs"]);
  expect(await tools_of(await load(project(servers, own({ imported: {} })), always))).toEqual(["mcp_a_ours"]);
  const off = temp_folder({ ".mcp.json": "broken", ...config([], { mcp_json: false }) });
  expect(await tools_of(await load(off, always))).toEqual([]);
});

test("it is read as people write it, and a broken one is named with its line", async () => {
  const s = JSON.stringify(sample(["a//b"]));
  const read = async (text) => tools_of(await load(temp_folder({ ".mcp.json": text, ...config([]) }), always));
  expect(await read(`\uFEFF{\r\n // ours\r\n "servers": { /* "x" */ "s": ${s}, },\r\n}`)).toEqual(["mcp_s_a_b"]);
  expect(await read(`{ "s": ${s} }`)).toEqual(["mcp_s_a_b"]);
  expect(await read("\n")).toEqual([]);
  await expect(read('{\n// one\n"mcpServers" {}}')).rejects.toThrow(/\.mcp\.json: .*line 3/);
  await expect(read('{ "mcpServers": [] }')).rejects.toThrow('Expected { "mcpServers"');
});
