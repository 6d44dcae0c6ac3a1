import type { PluginReport } from "@downcity/sandbox-vm/plugin";
import { style } from "../terminal/output.ts";
import { one_line } from "../terminal/text.ts";

/** What each grant lets a plugin do, as a user who is asked needs to know it. */
const MEANINGS: Record<string, string> = {
  "files:read": "read the project's files",
  "files:write": "write, move and remove the project's files",
  shell: "run commands in the sandbox, which can read and write the project",
  env: "read the variables that commands get",
  call_tool: "call other tools",
  schedule: "run its own tools later",
  generate: "call models, at your cost",
  sessions: "run sessions of its own, at your cost",
  "session:read": "read your conversation",
  "session:set": "set your conversation's title and model",
  "session:prompt": "prompt and stop your conversation, with all of your tools",
  "session:answer": "answer approvals and questions in your place",
  "session:command": "run any plugin's command",
  commands: "offer slash commands",
  background: "run in the background",
  before_prompt: "see, change and reject your prompts",
  instruction: "add to the system prompt",
  before_step: "see and change each request to the model",
  wrap_model: "see and change each request and reply of the model",
  on_model_error: "see the model's errors, and choose another model",
  tool_hooks: "see, deny and change every tool call",
  "tool_hooks:own": "see, deny and change calls of its own tools",
  approve: "approve tool calls in your place",
  after_step: "see each reply, and stop or prolong the turn",
  after_turn: "see each turn's result",
  before_compact: "see the history, and write its summary",
  on_event: "see the events of every session",
};

const meaning_of = (grant: string) =>
  grant.startsWith("fetch:")
    ? `send what it sees to ${grant.slice(6).replace(/^\*(?=:|$)/, "any public host")}`
    : (MEANINGS[grant] ?? "");

/** Describes a plugin to the user. All but the grants' meanings is the plugin's own text. */
export function describe_plugin({ name, description, actions, commands, grants }: PluginReport): string[] {
  const names = (label: string, list: string[] | undefined, prefix: string) => {
    if (list?.length === 0) return [];
    return `${label}: ${one_line(list?.map((it) => prefix + it).join(", ") ?? "(chosen when it runs)", 500)}`;
  };
  return [
    `${style("bold", one_line(name, 100))}${description ? `: ${one_line(description, 200)}` : ""}`,
    names("Tools", actions, `${name}_`),
    names("Commands", commands, "/"),
    grants.length > 0 ? "It runs in an isolate, and asks to:" : "It runs in an isolate, and asks for no grant.",
    grants.map((grant) => `  ${style("yellow", one_line(grant, 300).padEnd(16))} ${one_line(meaning_of(grant), 400)}`),
  ].flat();
}
