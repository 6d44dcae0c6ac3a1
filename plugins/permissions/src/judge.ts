// What the rules, the mode and the user's "always" answers make of one call.
import { posix } from "node:path";
import type { Decision, ToolCall } from "@downcity/plugin-api";
import { type Rule, rule_for, type Subject } from "./rules.ts";

export interface Policy {
  readonly rules: readonly Rule[];
  readonly remembered: ReadonlySet<string>;
  /** Ask mode: a call that may change something is asked about, unless a rule allows it. */
  readonly asks: boolean;
  readonly root: string;
}

export interface Judgement {
  readonly decision: Decision;
  readonly reason?: string;
  /** What "always" would remember. */
  readonly entries: readonly string[];
}

/** The values of the input's fields that have this role in the tool's `display`. */
export function fields_of({ display, input }: ToolCall, role: "command" | "workdir"): string[] {
  const values = Object.entries(display?.fields ?? {}).map(([key, its]) => its === role && input[key]);
  return values.filter((value) => typeof value === "string");
}

/** Whether it is a call of the Workspace's Shell, which does nothing but run and watch commands in the sandbox. */
export function is_shell({ source, display }: ToolCall): boolean {
  return source === "workspace" && Object.values(display?.fields ?? {}).includes("command");
}

export async function judge(call: ToolCall, { rules, remembered, asks, root }: Policy): Promise<Judgement> {
  const { name: tool } = call;
  const lines = fields_of(call, "command");
  const from_root = (...parts: string[]) => posix.relative(root, posix.resolve(root, ...parts)) || ".";
  const folder = from_root(...fields_of(call, "workdir"));
  const commands = lines.length > 0 ? lines.flatMap((await import("./command-line.ts")).commands_in) : [];
  const subjects: Subject[] = commands.map((command) => {
    const paths = [...call.paths, folder, ...command.names.map((name) => from_root(folder, name))];
    return { tool, command, paths };
  });
  if (subjects.length === 0) subjects.push({ tool, paths: call.paths });

  const judged = subjects.map((subject) => ({ ...subject, rule: rule_for(rules, subject) }));
  const denied = judged.find(({ rule }) => rule?.decision === "deny");
  if (denied) {
    const reason = `The user's rule "${denied.rule?.text}" forbids it. Do not look for another way to do it.`;
    return { decision: "deny", reason, entries: [] };
  }

  const entry_of = (text: string) => `${tool}${folder === "." ? "" : ` in ${quoted(folder)}`}: ${text}`;
  const whole = entry_of(describe(call, lines));
  const own_entry = ({ command }: Subject) =>
    is_shell(call) && command?.stands_alone && !command.is_unclear ? entry_of(command.text) : undefined;
  const is_guarded = rules.some((rule) => rule.decision !== "allow" && rule.is_for(tool));
  const is_in_doubt = ({ command }: Subject) => is_guarded && command?.is_unclear;
  const open = judged.filter(
    (it) => (it.rule?.decision !== "allow" || is_in_doubt(it)) && !remembered.has(own_entry(it) ?? whole),
  );
  if (open.length === 0 || remembered.has(whole)) return { decision: "approve", entries: [] };

  const changes = is_shell(call) ? lines.length > 0 : !call.read_only;
  const asked = open.filter((it) => it.rule || is_in_doubt(it) || (asks && changes));
  const own = (asked.length > 0 ? asked : open).map(own_entry);
  const entries = own.every((entry) => entry !== undefined) ? [...new Set(own)] : [whole];
  if (asked.length === 0) return { decision: "allow", entries };
  const reasons = asked.map(({ rule, command }) => {
    if (command?.is_unclear) return "It cannot be told what this runs.";
    if (rule) return `The rule "${rule.text}" applies.`;
    return command ? `No rule allows \`${command.text.slice(0, 80).toWellFormed()}\`.` : "The mode is ask.";
  });
  return { decision: "ask", reason: [...new Set(reasons)].slice(0, 3).join(" "), entries };
}

/** What "always" knows a call by: its command line, the files that it reads or edits, or else all of its input. */
function describe(call: ToolCall, lines: string[]): string {
  if (is_shell(call) && lines.length > 0) return lines.join("\n").trim();
  const is_on_files = call.display?.kind === "edit" || call.display?.kind === "read";
  return is_on_files && call.paths.length > 0 ? call.paths.map(quoted).join(" ") : JSON.stringify(call.input);
}

const quoted = (path: string) => (/^[\p{L}\p{N}_./@-]+$/u.test(path) ? path : JSON.stringify(path));
