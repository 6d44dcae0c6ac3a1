import { DowncityError } from "../protocol/errors.ts";
import type { SandboxCapabilities } from "../protocol/sandbox.ts";
import type { WorkspaceShell } from "../protocol/shell.ts";
import type { Tool } from "../protocol/tool.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { refuse_narrowed } from "../tools/narrowed.ts";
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

const WORKDIR = { type: "string", description: "A folder in the project. Default: its root." };

export function exec_tool(
  shell: WorkspaceShell,
  { sessions, note }: SandboxCapabilities,
  limits: ShellLimits,
): Tool<ExecInput, WorkspaceToolContext> {
  const sentences = [
    "Run a shell command in the project and wait for it to end.",
    "Each command starts clean, with no input: no cd or variable carries over.",
    sessions &&
      "Use shell_session for servers and interactive programs: the later output of a background job is dropped.",
    note,
  ];
  return {
    description: sentences.filter(Boolean).join(" "),
    display: { kind: "execute", title: "{cmd}", fields: { cmd: "command", workdir: "workdir" } },
    input: {
      type: "object",
      properties: {
        cmd: { type: "string", description: "The command line." },
        workdir: WORKDIR,
        timeout_ms: { type: "integer", minimum: 1, description: `Default: ${limits.timeout_ms}.` },
      },
      required: ["cmd"],
      additionalProperties: false,
    },
    execute: ({ cmd, workdir, timeout_ms }, context) =>
      (({ shell, ...context.narrowed }).shell ?? refuse_narrowed("shell_exec", "shell")).exec({
        cmd,
        workdir,
        timeout_ms,
        env: context.env,
        signal: context.signal,
        stdio: context.stdio,
        on_output: context.stdio?.on_bytes ? undefined : (chunk) => context.report(chunk),
      }),
  };
}

export function session_tool(sessions: Sessions): Tool<SessionInput, WorkspaceToolContext> {
  return {
    description:
      "Keep a long-running command, such as a server or a REPL, while other commands run. start launches cmd, send " +
      "writes to its stdin, read waits for output, stop ends it, and list shows them all. Each call returns the " +
      "output that is new since the last. There is no terminal.",
    display: {
      kind: "execute",
      title: "{action} {cmd} {session_id}",
      fields: { cmd: "command", input: "command", workdir: "workdir" },
    },
    input: {
      type: "object",
      properties: {
        action: { type: "string", enum: ["start", "send", "read", "list", "stop"] },
        cmd: { type: "string", description: "For start: the command line." },
        workdir: WORKDIR,
        session_id: { type: "string", description: "For send, read and stop: the id that start returned." },
        input: { type: "string", description: "For send: written as it is, so end a line with a newline." },
        close_input: { type: "boolean", description: "For send: follow the input with end-of-file." },
        wait_for: { type: "string", description: "Wait until the new output holds this text." },
        wait_ms: { type: "integer", minimum: 0, description: "The longest wait. Default: 1000; 30000 with wait_for." },
      },
      required: ["action"],
      additionalProperties: false,
    },
    async execute(input, context) {
      if (context.narrowed && "shell" in context.narrowed) refuse_narrowed("shell_session", "shell");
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
    },
  };
}
