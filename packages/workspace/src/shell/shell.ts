import { BOOLEAN, check_options, limit_options, POSITIVE_INTEGER, rule_for_each } from "../checks/options.ts";
import { DowncityError } from "../protocol/errors.ts";
import { SANDBOX_API_VERSION, type Sandbox, type TempFolder } from "../protocol/sandbox.ts";
import type { WorkspaceShell } from "../protocol/shell.ts";
import type { Tool } from "../protocol/tool.ts";
import { exec } from "./exec.ts";
import { Launcher, SHELL_LIMITS, type ShellBinding, type ShellLimits } from "./launcher.ts";
import { type ListedSession, Sessions } from "./sessions.ts";
import { spawn } from "./spawn.ts";
import { exec_tool, session_tool } from "./tools.ts";

export interface ShellOptions extends Partial<ShellLimits> {
  /** Such as `new LocalSandbox()`. */
  sandbox: Sandbox;
  /**
   * Streams all that `shell_exec` prints, and applies `max_output_bytes` only to its result. For a listener that keeps
   * none of it. Default: false.
   */
  stream_whole_output?: boolean;
  /** Called with a line about slow set-up, such as pulling an image. */
  on_progress?(message: string): void;
}

/** @internal */
export interface OpenShell {
  readonly tools: Record<string, Tool>;
  readonly shell: WorkspaceShell;
  /** See `OpenWorkspace.warm_up`. */
  warm_up(): void;
  temp_folder(): Promise<TempFolder | undefined>;
  /** The shell sessions whose commands still run. */
  running(): ListedSession[];
  /** Ends every process. Safe to repeat. */
  close(): Promise<void>;
}

/** Says where a Workspace's commands run. It holds nothing itself, so any number of Workspaces can share one. */
export class Shell {
  readonly sandbox: Sandbox;
  readonly #limits: ShellLimits;
  readonly #streams_whole: boolean;
  readonly #on_progress: ShellOptions["on_progress"];

  constructor(options: ShellOptions) {
    check_options("Shell", options, {
      sandbox: {
        expected: "a sandbox, such as new LocalSandbox() from @downcity/sandbox-local",
        accepts: (value) => typeof Object(value).open === "function",
        required: true,
      },
      ...rule_for_each(SHELL_LIMITS, POSITIVE_INTEGER),
      stream_whole_output: BOOLEAN,
      on_progress: { expected: "a function", accepts: (value) => typeof value === "function" },
    });
    const { sandbox } = options;
    if (sandbox.api_version !== SANDBOX_API_VERSION) {
      throw new DowncityError(
        "SANDBOX_INCOMPATIBLE",
        `The sandbox "${sandbox.name}" is built for version ${sandbox.api_version} of the sandbox API, and this Shell ` +
          `uses version ${SANDBOX_API_VERSION}. Install matching versions of it and of @downcity/workspace.`,
      );
    }
    this.sandbox = sandbox;
    this.#streams_whole = options.stream_whole_output ?? false;
    this.#on_progress = options.on_progress;
    this.#limits = limit_options(SHELL_LIMITS, options);
  }

  /**
   * Each call is independent of the others, and starts nothing until it is first used.
   * @internal
   */
  open(binding: ShellBinding): OpenShell {
    const limits = this.#limits;
    const { capabilities } = this.sandbox;
    const launcher = new Launcher(this.sandbox, binding, limits, this.#on_progress);
    const shell: WorkspaceShell = {
      exec: (request) =>
        exec(launcher, limits, { ...request, env: request.env ?? binding.get_env() }, this.#streams_whole),
      ...(capabilities.sessions && { spawn: (request) => spawn(launcher, request) }),
      domains: { list: () => launcher.domains.list(), withdraw: (domain) => launcher.domains.withdraw(domain) },
    };
    const tools: Record<string, Tool> = { shell_exec: exec_tool(shell, capabilities, limits) };
    const sessions = new Sessions(launcher, limits);
    if (capabilities.sessions) tools.shell_session = session_tool(sessions, capabilities);
    return {
      tools,
      shell,
      warm_up: () => launcher.warm_up(),
      temp_folder: () => launcher.temp_folder(),
      running: () => sessions.list().filter(({ running }) => running),
      close: () => launcher.close(),
    };
  }
}
