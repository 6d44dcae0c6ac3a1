// What a call's tool gets in place of the project's files and shell.
import { posix } from "node:path";
import { type CallContext, DowncityError, type ToolCall, type WorkspaceFiles } from "@downcity/plugin-api";
import { type Rule, rule_for } from "./rules.ts";

export const IN_PLAN_MODE = "The session is in plan mode, in which nothing may be changed. Only the user can end it.";

export function read_only({ files, shell }: Pick<CallContext, "files" | "shell">): Partial<CallContext> {
  const refuse = () => Promise.reject(new DowncityError("TOOL_DENIED", IN_PLAN_MODE));
  const spawn = shell?.spawn?.bind(shell);
  return {
    files: { ...files, write: refuse, make_directory: refuse, remove: refuse, move: refuse },
    shell: shell && {
      exec: (request) => shell.exec({ ...request, read_only: true }),
      ...(spawn && { spawn: (request) => spawn({ ...request, read_only: true }) }),
    },
  };
}

/**
 * A call on a folder, such as a search, must not reach the files in it that rules guard. Those of an `ask` rule are
 * left in if that rule matches the call itself, as the user has then approved it.
 */
export function without_guarded(call: ToolCall, rules: readonly Rule[], context: CallContext): WorkspaceFiles {
  const { files, workspace_path: root } = context;
  const { name: tool, paths } = call;
  const guards = (rule: Rule) => rule.has_path && rule.decision !== "allow" && !rule.matches({ tool, paths });
  if (paths.length === 0 || !rules.some((rule) => rule.is_for(tool) && guards(rule))) return files;
  const is_open = (...parts: string[]) => {
    const rule = rule_for(rules, { tool, paths: [posix.relative(root, posix.resolve(root, ...parts)) || "."] });
    return !rule || !guards(rule);
  };
  const stat: WorkspaceFiles["stat"] = async (path, options) => (is_open(path) ? files.stat(path, options) : undefined);
  // The built-in searches report only what `stat` finds.
  if (call.source === "workspace") return { ...files, stat };
  const checked = (path: string) => {
    if (is_open(path)) return path;
    throw new DowncityError("TOOL_DENIED", `One of the user's rules keeps ${tool} from ${path}.`);
  };
  return {
    ...files,
    stat,
    read_text: async (path) => files.read_text(checked(path)),
    read_bytes: async (path) => files.read_bytes(checked(path)),
    write: async (path, content) => files.write(checked(path), content),
    make_directory: async (path) => files.make_directory(checked(path)),
    remove: async (path, options) => files.remove(checked(path), options),
    move: async (from, to) => files.move(checked(from), checked(to)),
    list: async (path) => (await files.list(path)).filter(({ name }) => is_open(path, name)),
    find: async (pattern, options) => (await files.find(pattern, options)).filter((path) => is_open(path)),
  };
}
