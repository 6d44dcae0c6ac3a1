import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { onTestFinished } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { strict_front } from "../../../host/test/support/provider-server.ts";

export const BIN = join(import.meta.dirname, "../../bin/downcity.cjs");
export const KEY = "sk-test-0123456789abcdefghijklmnop";

/** Only what the built command needs: no key of the developer's, and no Docker engine but a test's own. */
export function clean_env(home) {
  const { PATH, HOME, NODE_COMPILE_CACHE } = process.env;
  return {
    PATH,
    HOME,
    NODE_COMPILE_CACHE,
    NO_COLOR: "1",
    DOWNCITY_HOME: home,
    DOCKER_HOST: `unix://${join(home, "no.sock")}`,
  };
}

/** Starts a Node program. `done` resolves to its exit code and output. */
export function start_node(args, { cwd, env, input }) {
  const child = spawn(process.execPath, args, {
    cwd,
    env,
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  if (typeof input === "string" || Buffer.isBuffer(input)) child.stdin.on("error", () => {}).end(input);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const done = once(child, "close").then(([code]) => ({ code, ...output, json: () => JSON.parse(output.stdout) }));
  return { child, output, done };
}

/** A folder with these files, and the real command to run in it. It is trusted unless `trusted` is false. */
export function project(files, { trusted = true } = {}) {
  const path = temp_folder(files);
  const home = temp_folder();
  const base = { ...clean_env(home), ...(trusted && { DOWNCITY_TRUST: "1" }) };
  const start = (args, { cwd = ".", env = {}, input } = {}) =>
    start_node([BIN, ...args], { cwd: join(path, cwd), env: { ...base, ...env }, input });
  return {
    path,
    home,
    env: base,
    start,
    run: (args, options) => start(args, options).done,
    read: (name) => readFileSync(join(path, name), "utf8"),
    write: (name, text) => writeFileSync(join(path, name), text),
  };
}

/** A provider on loopback that accepts only `KEY`, and gives the replies in order: text, [tool, input], or aimock's own form. */
export async function provider_server(replies) {
  const server = new LLMock({ port: 0, host: "127.0.0.1", auth: { apiKeys: [KEY] } });
  const requests = [];
  server.on({ predicate: () => true }, async (request) => {
    const next = replies[requests.push(request) - 1] ?? "The script has ended.";
    const reply = typeof next === "function" ? await next(request) : next;
    if (typeof reply === "string") return { content: reply };
    if (!Array.isArray(reply)) return reply;
    return { toolCalls: [{ name: reply[0], arguments: JSON.stringify(reply[1] ?? {}) }] };
  });
  await server.start();
  onTestFinished(() => server.stop());
  const url = await strict_front(server.url);
  const model = { use: "anthropic/claude-sonnet-5", options: { base_url: `${url}/v1` } };
  return { url, requests, model };
}

/** A git repository with these files committed and no trust, whose user has exported only the key for `server`. */
export function fresh_clone(files, server) {
  const shop = project(files, { trusted: false });
  if (server) Object.assign(shop.env, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: `${server.url}/v1` });
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: shop.path, encoding: "utf8" });
  for (const args of [
    ["init", "-qb", "main"],
    ["add", "-Af"],
    ["commit", "-qm", "First", "--allow-empty"],
  ])
    git(...args);
  return { ...shop, git, write_own: (name, text) => writeFileSync(join(shop.home, name), text) };
}

/** The files of a project whose one agent talks to `server`, with its key in `.env`. */
export function config_files(server, { plugins, ...config } = {}) {
  return {
    "downcity.config.json": JSON.stringify({ ...config, agents: { main: { model: server.model, plugins } } }),
    ".env": `ANTHROPIC_API_KEY=${KEY}\n`,
  };
}

/** A plugin whose action `ship` needs approval, and leaves a line in shipped.txt each time that it runs. */
export const GATED_PLUGIN = `
import { define_plugin } from "@downcity/plugin-api";
export default define_plugin({
  name: "deploy",
  actions: {
    ship: {
      description: "Ship it.",
      input: { type: "object", properties: { target: { type: "string" } } },
      approval: true,
      async execute({ target }, { files }) {
        const before = await files.read_text("shipped.txt").catch(() => "");
        await files.write("shipped.txt", before + target + "\\n");
        return "shipped";
      },
    },
  },
});`;

export const CHECKLIST = readFileSync(join(import.meta.dirname, "../../../../examples/plugins/checklist.ts"), "utf8");

/** Every file below a folder, by its path there. */
export function read_tree(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, "utf8")]));
}

export const PATIENT = { timeout: 45_000, interval: 50 };
