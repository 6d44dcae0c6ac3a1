import { test_host } from "@downcity/agent/testing";
import { define_plugin } from "@downcity/plugin-api";
import { LocalSandbox } from "@downcity/sandbox-local";
import permissions from "../src/index.ts";

export const sh = (cmd, more = {}) => ({ name: "shell_exec", input: { cmd, ...more } });
export const write = (file_path) => ({ name: "write", input: { file_path, content: "new" } });

/** A host whose model makes the call that it is prompted with, as JSON, and then says its result. */
export async function setup(options, { plugins = [], ...more } = {}) {
  const replies = ({ prompt }) => {
    const last = prompt.findLast((it) => it.role === "tool" || it.content[0]?.text?.startsWith("{"));
    if (!last) return "Hello.";
    return last.role === "tool"
      ? JSON.stringify(last.content[0].output)
      : { calls: [JSON.parse(last.content[0].text)] };
  };
  const host = await test_host({
    plugins: [permissions(options), ...plugins],
    sandbox: new LocalSandbox(),
    replies,
    ...more,
  });
  const make = (call) => host.prompt(JSON.stringify(call));
  /** Whether a call is asked about, denied or let through. One that is asked about does not run. */
  const verdict = async (call) => {
    const { approval, events } = await make(call);
    if (approval) return host.deny().then(() => "ask");
    return events.some((event) => event.error === "TOOL_DENIED") ? "deny" : "allow";
  };
  return Object.assign(host, { make, verdict });
}

/** Judges command lines, and runs none of them. */
export async function judge_lines(options, lines) {
  const dry = define_plugin({ name: "dry", around_tool: () => "not run" });
  await using host = await setup(options, { plugins: [dry] });
  const verdicts = {};
  for (const line of lines) {
    const outcome = await host.call("shell_exec", { cmd: line }).catch(({ code }) => code);
    verdicts[line] = { "not run": "allow", APPROVAL_REQUIRED: "ask", TOOL_DENIED: "deny" }[outcome] ?? outcome;
  }
  return verdicts;
}
