import type { SandboxProcess } from "./sandbox.ts";
import type { Env, OutputChunk, Stdio } from "./tool.ts";

export interface ExecRequest {
  cmd: string;
  workdir?: string;
  timeout_ms?: number;
  /** Defaults to the Workspace's environment. */
  env?: Env;
  signal?: AbortSignal;
  on_output?(chunk: OutputChunk): void;
  stdio?: Stdio | undefined;
  /** The sandbox keeps the command from changing the project. One that cannot throws `SANDBOX_UNAVAILABLE`. */
  read_only?: boolean;
}

export interface ExecResult {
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

export type ShellProcess = Required<SandboxProcess>;

/** Runs commands in an entered Workspace's sandbox. A non-zero exit is a result, not an error. */
export interface WorkspaceShell {
  exec(request: ExecRequest): Promise<ExecResult>;
  /**
   * Starts a long-running process with live input. It ends at the latest when the Workspace is left, or the sandbox
   * restarts. Absent if the sandbox cannot keep one.
   */
  spawn?(request: SpawnRequest): Promise<ShellProcess>;
}
