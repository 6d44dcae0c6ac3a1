import { DowncityError } from "../protocol/errors.ts";
import type { SandboxCapabilities, Widening } from "../protocol/sandbox.ts";
import type { ExecResult, WorkspaceShell } from "../protocol/shell.ts";
import type { Tool } from "../protocol/tool.ts";
import type { ShellExecInput, ShellSessionInput } from "../protocol/tool-inputs.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { refuse_narrowed } from "../tools/narrowed.ts";
import { exec_text, in_order, type SessionResult, session_text } from "./for-model.ts";
import { key_input } from "./keys.ts";
import type { ShellLimits } from "./launcher.ts";
import type { Sessions } from "./sessions.ts";
import { describe_widening } from "./widening.ts";

const TEXT = { type: "string" };
const TEXTS = { type: "array", items: TEXT };
const ALLOW = {
  type: "object",
  description: "Asks the user to open more to this command",
  properties: { network: { anyOf: [{ type: "boolean" }, TEXTS] }, write: TEXTS },
  additionalProperties: false,
};
const TERMINAL = {
  terminal: { type: "boolean", description: "For prompts, pagers and editors. Returns the screen" },
  keys: { ...TEXTS, description: "Pressed after input: Enter, Escape, Up, Ctrl-C" },
};
const PORTS = {
  type: "array",
  description: "For the user to open",
  items: { type: "integer", minimum: 1, maximum: 65535 },
  maxItems: 16,
};

/** Left out if it opens nothing, as then nobody has approved it. */
const approved = (allow: Widening | undefined) => (describe_widening(allow) ? allow : undefined);

export function exec_tool(
  shell: WorkspaceShell,
  capabilities: SandboxCapabilities,
  limits: ShellLimits,
): Tool<ShellExecInput, WorkspaceToolContext, ExecResult> {
  const { sessions, widening, note } = capabilities;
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
        ...(widening && { allow: ALLOW }),
      },
      required: ["cmd"],
      additionalProperties: false,
    },
    widens: ({ allow }) => describe_widening(allow),
    execute: ({ cmd, workdir, timeout_ms, allow }, context) =>
      in_order(context, ({ env, signal, user, report }) =>
        (({ shell, ...context.narrowed }).shell ?? refuse_narrowed("shell_exec", "shell")).exec({
          cmd,
          workdir,
          timeout_ms,
          env,
          signal,
          user,
          allow: approved(allow),
          stdio: context.stdio,
          on_output: context.stdio?.on_bytes ? undefined : report,
        }),
      ),
    for_model: (output, { original }) => exec_text(output, original, capabilities),
  };
}

export function session_tool(
  sessions: Sessions,
  capabilities: SandboxCapabilities,
): Tool<ShellSessionInput, WorkspaceToolContext, SessionResult> {
  const { widening, terminal, ports } = capabilities;
  const sentences = [
    "Run a server or REPL. start takes cmd; send writes input to stdin as is. Returns new output.",
    !terminal && "There is no terminal.",
    !ports && "The user cannot open its ports.",
  ];
  return {
    description: sentences.filter(Boolean).join(" "),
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
        ...(terminal && TERMINAL),
        ...(ports && { ports: PORTS }),
        ...(widening && { allow: ALLOW }),
      },
      required: ["action"],
      additionalProperties: false,
    },
    widens: ({ action, allow }) => (action === "start" ? describe_widening(allow) : undefined),
    async execute(input, context) {
      if (context.narrowed && "shell" in context.narrowed) refuse_narrowed("shell_session", "shell");
      return in_order(context, (noting) => run_action(sessions, input, noting));
    },
    for_model: (output, { original }) => session_text(output, original, capabilities),
  };
}

async function run_action(
  sessions: Sessions,
  input: ShellSessionInput,
  context: WorkspaceToolContext,
): Promise<SessionResult> {
  const need = (name: "cmd" | "session_id" | "input"): string => {
    const value = input[name];
    if (value !== undefined) return value;
    throw new DowncityError("INVALID_TOOL_INPUT", `The action "${input.action}" of shell_session needs "${name}".`);
  };
  switch (input.action) {
    case "start": {
      const { workdir, terminal } = input;
      const ports = input.ports && [...new Set(input.ports)];
      return sessions.start(
        { cmd: need("cmd"), workdir, terminal, ports, allow: approved(input.allow) },
        input,
        context,
      );
    }
    case "send": {
      const keys = (input.keys ?? []).map(key_input).join("");
      const text = (input.close_input || keys ? (input.input ?? "") : need("input")) + keys;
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
