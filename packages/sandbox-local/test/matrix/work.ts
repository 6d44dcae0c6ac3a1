// Runs under node:test, in the process of a user other than root.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
import { LocalSandbox } from "../../src/index.ts";
import { PROJECTS } from "./projects.ts";

export async function work_on(name) {
  const { files, steps, asks } = PROJECTS[name];
  const path = resolve("code/app");
  // Whoever runs this keeps their own settings, store and cache.
  const own = { GIT_CONFIG_GLOBAL: ".gitconfig", PNPM_HOME: ".local/share/pnpm", XDG_CACHE_HOME: ".cache" };
  for (const [variable, file] of Object.entries(own)) process.env[variable] = resolve(file);
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(resolve(path, file)), { recursive: true });
    writeFileSync(resolve(path, file), text);
  }
  const storage = new LocalStorage({ root: resolve(".downcity") });
  const workspace = new Workspace({ id: "app", path, storage, shell: new Shell({ sandbox: new LocalSandbox() }) });
  const call = (cmd) => ({ calls: [{ name: "shell_exec", input: { cmd } }] });
  const model = scripted_model(steps.flatMap(({ agent }) => (agent ? [call(agent), "Done."] : [])));
  const asked = [];
  const on_question = ({ message }) => asked.push(/connect to (\S+)\. /.exec(message)[1]) && "session";
  await using agent = new Agent({ id: "builder", model, on_question });
  const session = await agent.sessions.create({ workspace });
  for (const { user, prints } of steps) {
    if (user) {
      execSync(`set -e; { ${user}; } >&2`, { cwd: path, stdio: "pipe" });
      continue;
    }
    const events = await Array.fromAsync(await session.prompt({ query: "Go." }));
    const { output } = events.find(({ type }) => type === "tool_result");
    assert.equal(output.exit_code, 0, JSON.stringify(output));
    assert.match(output.stdout + output.stderr, prints);
  }
  assert.deepEqual(asked, asks ? ["registry.test"] : []);
}
