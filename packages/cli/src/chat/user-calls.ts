// The tool calls that the user makes from the chat, with `!command` and `@file`. They take the usual pipeline.
import type { HostAgent } from "@downcity/agent/config";
import {
  DowncityError,
  file_parts,
  find_tool,
  mentions_in,
  type OutputChunk,
  plain_text,
  type QueryPart,
  type ToolDisplay,
  text_file,
} from "@downcity/plugin-api";
import { as_on_screen } from "@downcity/workspace/screen";
import { describe_error } from "../terminal/execute.ts";
import { style } from "../terminal/output.ts";
import { one_line } from "../terminal/text.ts";
import { describe_run, EXPAND_HINT, LiveOutput } from "../view/results.ts";
import { fields } from "../view/tools.ts";
import type { Transcript } from "./transcript/transcript.ts";

/** The timeout of a `!command`. It is long, as the user is there to stop it. */
const COMMAND_MS = 24 * 3_600_000;
const SHOWN_LINES = 100;
const SENT_CHARACTERS = 20_000;

export interface CallContext extends Pick<HostAgent, "agent" | "workspace"> {
  transcript: Transcript;
  signal: AbortSignal;
}

/** Runs a command line, shows its output, and returns what the model is to be told of it. */
export async function run_line(line: string, context: CallContext): Promise<QueryPart> {
  const { transcript } = context;
  const output = new LiveOutput();
  transcript.running(output, (room) => output.rows(room && room - 2));
  const on_output = ({ text }: OutputChunk) => output.add(text);
  try {
    const result = await call("execute", "command", line, context, { timeout_ms: COMMAND_MS }, on_output);
    transcript.block(describe_run(result, SHOWN_LINES, EXPAND_HINT, (row) => row));
    const { exit_code, stdout = "", stderr = "" } = fields(result);
    const all = as_on_screen(`${stdout}${stderr}`);
    const is_long = all.length > SENT_CHARACTERS;
    const printed = is_long ? `[The start is left out.]\n${all.slice(-SENT_CHARACTERS).toWellFormed()}` : all;
    return text_file(`The user ran: ${line}`, plain_text({ exit_code, output: printed }));
  } catch (error) {
    transcript.aside(...output.rows(SHOWN_LINES));
    throw error;
  } finally {
    transcript.running(output, undefined);
  }
}

/** The project's files that the text names with `@`, as the model would read them. Any other `@word` is just text. */
export async function read_mentions(text: string, context: CallContext): Promise<QueryPart[]> {
  const { workspace, transcript, signal } = context;
  const is_file = async (path: string) => (await workspace.files.stat(path).catch(() => undefined))?.type === "file";
  const paths = new Set<string>();
  for (const spellings of mentions_in(text)) {
    const found = await Promise.all(spellings.map(is_file));
    const path = spellings[found.indexOf(true)];
    if (path) paths.add(path);
  }
  const parts: QueryPart[] = [];
  for (const path of paths) {
    try {
      parts.push(...file_parts(path, await call("read", "path", path, context)));
      transcript.aside(style("dim", `  + ${one_line(path, 200)}`));
    } catch (error) {
      signal.throwIfAborted();
      transcript.aside(`  ${one_line(path, 200)} is not attached. ${describe_error(error)}`);
    }
  }
  return parts;
}

/** Calls the Workspace's first tool of a kind, with the value in the field that has this role. */
async function call(
  kind: ToolDisplay["kind"],
  role: string,
  value: string,
  { agent, workspace, transcript, signal }: CallContext,
  more: object = {},
  on_output?: (chunk: OutputChunk) => void,
): Promise<unknown> {
  const tool = find_tool(await agent.list_tools({ workspace }), kind, role);
  if (!tool) {
    const remedy = kind === "execute" ? " Add `sandbox:` to the config, or pass --sandbox local." : "";
    throw new DowncityError("TOOL_NOT_FOUND", `The agent has no tool that takes a ${role}.${remedy}`);
  }
  const input = { [tool.field]: value, ...more };
  const on_show = transcript.shown.bind(transcript);
  return agent.call_tool({ workspace, name: tool.name, input, caller: { type: "cli" }, signal, on_output, on_show });
}
