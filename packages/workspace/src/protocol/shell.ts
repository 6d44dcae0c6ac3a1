import type { SandboxProcess, Widening } from "./sandbox.ts";
import type { Env, OutputChunk, Stdio } from "./tool.ts";

/**
 * How a running command asks the user about a domain. A question lapses after two minutes or when the command ends, and
 * one command can ask 20.
 *
 * Nobody can be asked if the Agent has no `on_question`, and nothing reads the turn's events or subscribes to the
 * session. On shared storage the question is always asked, because a client may be on another host.
 */
export interface CommandUser {
  /** Resolves to one of the choices. Rejects if the user declines, or if nobody is there. */
  ask(question: { message: string; choices: string[] }, signal: AbortSignal): Promise<unknown>;
  /** What the user has allowed for the session. Absent outside one. */
  readonly session_storage?:
    | { get(key: string): Promise<unknown>; set(key: string, value: unknown): Promise<void> }
    | undefined;
}

export interface ExecRequest {
  cmd: string;
  /** A folder in the project. Default: its root. */
  workdir?: string;
  /** Default: the Shell's `timeout_ms`. */
  timeout_ms?: number;
  /** Defaults to the Workspace's environment. */
  env?: Env;
  /** Ends the command's whole process tree. */
  signal?: AbortSignal;
  /** Called with the output as it arrives. */
  on_output?(chunk: OutputChunk): void;
  stdio?: Stdio | undefined;
  /**
   * Lets the command write only `HOME` and a temp folder, not the project or `write_paths`. In the local and Docker
   * sandboxes, such commands run apart from the others, with their own temp folder that the file tools do not reach. A
   * sandbox that cannot do this, as with `confine: false`, throws `SANDBOX_UNAVAILABLE`.
   */
  read_only?: boolean;
  /** Widens the sandbox for this command. Nobody is asked, so never pass on what a model wrote. */
  allow?: Widening | undefined;
  /** Who is asked about a new domain. A plugin's context fills it in. The timeout is paused while they decide. */
  user?: CommandUser | undefined;
}

export interface ExecResult {
  /** 124 after a timeout. */
  exit_code: number;
  stdout: string;
  stderr: string;
  timed_out: boolean;
}

export interface SpawnRequest {
  cmd: string;
  workdir?: string;
  /** Default: none. Give `context.env` for the Workspace's variables. Other commands in the sandbox can read them. */
  env?: Env;
  /** Gives up starting. It does not end a process that has started. */
  signal?: AbortSignal;
  /** As in `ExecRequest`. */
  read_only?: boolean;
  /** Gets all of the output, with no secret masked. A throw ends the process, and `exited` rejects with it. */
  on_data(stream: "stdout" | "stderr", bytes: Uint8Array): void;
}

export type ShellProcess = Required<Omit<SandboxProcess, "screen">>;

/** The domains that the user has allowed for the project, when a command asked. */
export interface AllowedDomains {
  list(): Promise<string[]>;
  /** A command that has already connected to it may go on. */
  withdraw(domain: string): Promise<void>;
}

/** Runs commands in an entered Workspace's sandbox. A non-zero exit is a result, not an error. */
export interface WorkspaceShell {
  exec(request: ExecRequest): Promise<ExecResult>;
  /**
   * Starts a long-running process with live input. It ends at the latest when the Workspace is left, or the sandbox
   * restarts. Absent if the sandbox cannot keep one.
   */
  spawn?(request: SpawnRequest): Promise<ShellProcess>;
  readonly domains?: AllowedDomains;
}
