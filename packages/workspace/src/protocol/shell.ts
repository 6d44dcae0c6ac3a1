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
}

export interface ExecResult {
  exit_code: number;
  stdout: string;
  stderr: string;
  timed_out: boolean;
}

/** Runs commands in an entered Workspace's sandbox. A non-zero exit is a result, not an error. */
export interface WorkspaceShell {
  exec(request: ExecRequest): Promise<ExecResult>;
}
