import { DowncityError } from "../protocol/errors.ts";
import type { SandboxCapabilities } from "../protocol/sandbox.ts";
import type { ExecResult, WorkspaceShell } from "../protocol/shell.ts";
import type { Tool, ToolContext } from "../protocol/tool.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { refuse_narrowed } from "../tools/narrowed.ts";
import { exec_text, in_order, type SessionResult, session_text } from "./for-model.ts";
import type { ShellLimits } from "./launcher.ts";
import type { Sessions, Wait } from "./sessions.ts";

interface ExecInput {
  cmd: string;
  workdir?: string;
  timeout_ms?: number;
}

interface SessionInput extends Wait {
  action: "start" | "send" | "read" | "list" | "stop";
  cmd?: string;
  workdir?: string;
  session_id?: string;
  input?: string;
  close_input?: boolean;
}

const TEXT = { type: "string" };

export function exec_tool(
  shell: WorkspaceShell,
  { sessions, note }: SandboxCapabilities,
  limits: ShellLimits,
): Tool<ExecInput, WorkspaceToolContext, ExecResult> {
  const sentences = [
    "Run a shell command in the project, with no stdin. No cd or variable carries over.",
    sessions && "For background jobs use shell_session.",
    note,
  ];
  return {
    description: sentences.filter(Boolean).join(" "),
    display: { kind: "execute", title: "{cmd}", fields: { cmd: "command", workdir: "workdir" } },
    input: {
      type: "object",
      properties: {
        cmd: TEXT,
        workdir: TEXT,
        timeout_ms: { type: "integer", minimum: 1, description: `Default ${limits.timeout_ms}` },
      },
      required: ["cmd"],
      additionalProperties: false,
    },
    execute: ({ cmd, workdir, timeout_ms }, context) =>
      in_order(context, ({ env, signal, report }) =>
        (({ shell, ...context.narrowed }).shell ?? refuse_narrowed("shell_exec", "shell")).exec({
          cmd,
          workdir,
          timeout_ms,
          env,
          signal,
          stdio: context.stdio,
          on_output: context.stdio?.on_bytes ? undefined : report,
        }),
      ),
    for_model: (output, { original }) => exec_text(output, original),
  };
}

export function session_tool(sessions: Sessions): Tool<SessionInput, WorkspaceToolContext, SessionResult> {
  return {
    description:
      "Run a server or REPL, with no terminal. start takes cmd; send writes input to stdin as is. Returns new output.",
    display: {
      kind: "execute",
      title: "{action} {cmd} {session_id}",
      fields: { cmd: "command", input: "command", workdir: "workdir" },
    },
    input: {
      type: "object",
      properties: {
        action: { type: "string", enum: ["start", "send", "read", "list", "stop"] },
        cmd: TEXT,
        workdir: TEXT,
        session_id: TEXT,
        input: TEXT,
        close_input: { type: "boolean" },
        wait_for: { type: "string", description: "Output text to wait for" },
        wait_ms: { type: "integer", minimum: 0, description: "Default 1000; 30000 with wait_for" },
      },
      required: ["action"],
      additionalProperties: false,
    },
    async execute(input, context) {
      if (context.narrowed && "shell" in context.narrowed) refuse_narrowed("shell_session", "shell");
      return in_order(context, (noting) => run_action(sessions, input, noting));
    },
    for_model: (output, { original }) => session_text(output, original),
  };
}

async function run_action(sessions: Sessions, input: SessionInput, context: ToolContext): Promise<SessionResult> {
  const need = (name: "cmd" | "session_id" | "input"): string => {
    const value = input[name];
    if (value !== undefined) return value;
    throw new DowncityError("INVALID_TOOL_INPUT", `The action "${input.action}" of shell_session needs "${name}".`);
  };
  switch (input.action) {
    case "start":
      return sessions.start(need("cmd"), input.workdir, input, context);
    case "send": {
      const text = input.close_input ? (input.input ?? "") : need("input");
      return sessions.send(need("session_id"), text, input.close_input ?? false, input, context);
    }
    case "read":
      return sessions.read(need("session_id"), input, context);
    case "stop":
      return sessions.stop(need("session_id"), context);
    case "list":
      return { sessions: sessions.list() };
  }
}
