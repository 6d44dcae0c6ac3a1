import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test_host } from "@downcity/agent/testing";
import { HOOKS } from "@downcity/plugin-api";
import { onTestFinished } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { host } from "../../host/test/support/index.ts";
import { VmSandbox } from "../src/index.ts";
import { isolate_plugin } from "../src/plugin/index.ts";

export async function host_with(options) {
  const host = await test_host(options);
  onTestFinished(() => host.dispose());
  return host;
}

/** A project with a Shell on the vm sandbox. */
export async function shell_in(files = {}, options = {}) {
  const host = await host_with({ files, sandbox: new VmSandbox(options) });
  const exec = (cmd, timeout_ms = undefined) => host.call("shell_exec", { cmd, timeout_ms });
  async function output(cmd) {
    const { exit_code, stdout, stderr } = await exec(cmd);
    if (exit_code !== 0) throw new Error(`${cmd} gave ${exit_code}: ${stderr}`);
    return stdout;
  }
  return { ...host, exec, output };
}

/** Isolates a plugin, named `p` unless it says otherwise, whose definition has these fields. */
export function isolated(fields, options = {}, prelude = "") {
  const source = `import { define_plugin, DowncityError } from "@downcity/plugin-api"; import { z } from "zod";
    const action = (execute, more = {}) => ({ description: "A test action.", execute, ...more });
    ${prelude}
    export default define_plugin({ name: "p", ${fields} });`;
  return isolated_source(source, options);
}

export function isolated_source(source, options = {}) {
  return isolate_plugin({ path: join(temp_folder({ "plugin.ts": source }), "plugin.ts"), ...options });
}

/**
 * A host with an isolated plugin that runs a test's code. It has each hook that `allow` grants, which does what `set`
 * last gave it. `evaluate` runs code with the context as `c`: in an action, or in a command if it is given a session.
 */
export async function scriptable(allow, { plugins = [], ...options } = {}, limits = {}) {
  const granted = Object.keys(HOOKS).filter((name) => name !== "commands" && allow.includes(HOOKS[name].grant));
  const fields = [
    ...granted.map((name) => `${name}: (...args) => globalThis.hooks.${name}?.(...args)`),
    ...(allow.includes("tool_hooks:own") ? ["around_tool: (_, next) => next()"] : []),
    'actions: { run: action(async ({ code }, c) => ({ value: await run(code, c) }), { input: { type: "object" } }) }',
  ];
  if (allow.includes("commands"))
    fields.push(
      `commands: { run: { description: "Runs.", run: async (code, c) => ({ text: JSON.stringify({ value: await run(code, c) }) }) } }`,
    );
  const prelude = `globalThis.hooks = { around_tool: (_, next) => next() };
    const run = (code, c) => Function("c", "z", "return (async () => " + code + ")()")(c, z);`;
  const opened = host({
    plugins: [await isolated(fields.join(), { allow, ...limits }, prelude), ...plugins],
    ...options,
  });
  async function evaluate(code, session = undefined) {
    if (!session) return (await opened.call("p_run", { code })).value;
    return JSON.parse((await session.command({ name: "run", args: code })).text).value;
  }
  return { ...opened, evaluate, set: (hook, code) => evaluate(`void (hooks.${hook} = ${code})`) };
}

/** The ids of the isolate processes that a process has started. */
export function children_of(parent = process.pid) {
  const rows = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" }).split("\n");
  const ours = rows.map((row) => row.trim().split(/\s+/)).filter((row) => row[1] === String(parent));
  return ours.filter((row) => row.includes("--no-node-snapshot")).map((row) => Number(row[0]));
}
