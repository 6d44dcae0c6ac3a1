import { mkdirSync } from "node:fs";
import { mkdtemp, realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { abortable } from "../async.ts";
import { invalid_option } from "../checks/options.ts";
import { DowncityError } from "../protocol/errors.ts";
import type { PathPolicy, PosixFiles } from "../protocol/files.ts";
import type { Sandbox, SandboxCommand, SandboxInstance, SandboxProcess, TempFolder } from "../protocol/sandbox.ts";
import type { StorageScope } from "../protocol/storage.ts";
import type { Env } from "../protocol/tool.ts";
import { Connections } from "./connections.ts";
import { ProjectDomains } from "./domains.ts";
import { remove_folder } from "./remove.ts";
import { check_widening } from "./widening.ts";

export const SHELL_LIMITS = {
  /** For a command that names no timeout. Starting the sandbox does not count. Default: 2 minutes. */
  timeout_ms: 120_000,
  /** For each of stdout and stderr, in results and events. Past it, the head and the tail are kept. Default: 1 MiB. */
  max_output_bytes: 1 << 20,
  /** For a command's text, and for one `send` to a shell session. Default: 4 MiB. */
  max_input_bytes: 4 << 20,
  /** Shell sessions that run at one time. Default: 16. */
  max_sessions: 16,
};
export type ShellLimits = typeof SHELL_LIMITS;

/**
 * What a Workspace gives its Shell when an Agent enters.
 * @internal
 */
export interface ShellBinding {
  workspace_path: string;
  scope: StorageScope;
  files: PosixFiles;
  policy(): PathPolicy;
  get_env(): Env;
}

export interface Launch extends Omit<SandboxCommand, "cwd" | "may_connect"> {
  connections: Connections;
  workdir: string | undefined;
  signal: AbortSignal | undefined;
}

/** Opens one Workspace's sandbox on first use, and starts checked commands in it. */
export class Launcher {
  readonly domains: ProjectDomains;
  readonly #sandbox: Sandbox;
  readonly #binding: ShellBinding;
  readonly #limits: ShellLimits;
  readonly #on_progress: ((message: string) => void) | undefined;
  readonly #lifetime = new AbortController();
  #instance: Promise<SandboxInstance> | undefined;
  #closing: Promise<void> | undefined;
  #home: string | undefined;
  #temp_home: string | undefined;

  constructor(sandbox: Sandbox, binding: ShellBinding, limits: ShellLimits, on_progress?: (message: string) => void) {
    this.domains = new ProjectDomains(binding.scope);
    this.#sandbox = sandbox;
    this.#binding = binding;
    this.#limits = limits;
    this.#on_progress = on_progress;
  }

  connections_of(command: Pick<SandboxCommand, "cmd" | "on_data">): Connections {
    return new Connections(this.#sandbox.capabilities.connections === "ask" ? this.domains : undefined, command);
  }

  async start({ workdir, signal, connections, ...command }: Launch): Promise<SandboxProcess> {
    signal?.throwIfAborted();
    this.#check(command);
    const cwd = workdir ? await this.#resolve(workdir) : this.#binding.workspace_path;
    const instance = await abortable(this.#opened(), signal);
    this.throw_if_closed();
    // The user may have cleared storage, or the system its temp folder, since the sandbox opened.
    if (this.#home) mkdirSync(this.#home, { recursive: true, mode: 0o700 });
    const { may_connect } = connections;
    const starting = instance.spawn({
      ...command,
      cwd,
      ...(this.#sandbox.capabilities.connections && { may_connect }),
    });
    try {
      return await abortable(starting, signal);
    } catch (error) {
      starting.then((late) => Promise.all([late.exited, late.kill()])).catch(() => {});
      this.throw_if_closed();
      throw error;
    }
  }

  /** Starts the sandbox ahead of its first command, which reports any failure. */
  warm_up(): void {
    if (!this.#sandbox.capabilities.warm_up) return;
    const command = { cmd: ":", cwd: this.#binding.workspace_path, env: {}, interactive: false, on_data() {} };
    this.#opened()
      .then(async (instance) => (await instance.spawn(command)).exited)
      .catch(() => {});
  }

  /** Undefined if the sandbox has none to offer, or does not open. */
  async temp_folder(): Promise<TempFolder | undefined> {
    return (await this.#opened().catch(() => undefined))?.temp_folder?.();
  }

  throw_if_closed(): void {
    this.#lifetime.signal.throwIfAborted();
  }

  check_size(what: string, text: string): void {
    const bytes = Buffer.byteLength(text);
    if (bytes <= this.#limits.max_input_bytes) return;
    throw new DowncityError(
      "INVALID_TOOL_INPUT",
      `The ${what} is ${bytes} bytes, over the Shell's max_input_bytes of ${this.#limits.max_input_bytes}. ` +
        "Put the data in a file instead.",
    );
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#lifetime.abort(
      new DowncityError("SHELL_CLOSED", "The Shell was closed when its Workspace was left. Enter the Workspace again."),
    );
    try {
      const instance = await this.#instance?.catch(() => undefined);
      await instance?.close();
    } finally {
      if (this.#temp_home) await remove_folder(this.#temp_home);
    }
  }

  async #opened(): Promise<SandboxInstance> {
    this.throw_if_closed();
    this.#instance ??= this.#open().catch((error) => {
      this.#instance = undefined;
      throw error;
    });
    return this.#instance;
  }

  async #open(): Promise<SandboxInstance> {
    const { workspace_path, files, policy } = this.#binding;
    this.#home = await this.#make_home();
    return this.#sandbox.open({
      workspace_path,
      home_path: this.#home,
      files,
      policy,
      progress: (message) => this.#on_progress?.(message),
      signal: this.#lifetime.signal,
    });
  }

  async #make_home(): Promise<string> {
    const { scope } = this.#binding;
    if (scope.local_folder) return realpath(await scope.local_folder(["sandbox", "home"]));
    this.#temp_home ??= await realpath(await mkdtemp(join(tmpdir(), "downcity-home-")));
    return this.#temp_home;
  }

  #check({ cmd, env, input, read_only, allow, terminal, ports }: Omit<SandboxCommand, "cwd">): void {
    const { name: sandbox, capabilities } = this.#sandbox;
    if (allow) check_widening(allow);
    const lacks = [
      allow && !capabilities.widening && "cannot be widened. Leave `allow` out",
      terminal && !capabilities.terminal && "has no terminals. Leave `terminal` out",
      ports?.length && !capabilities.ports && "cannot open ports to the user. Leave `ports` out",
    ].find(Boolean);
    if (lacks)
      throw new DowncityError("SANDBOX_UNAVAILABLE", `The command did not run: the ${sandbox} sandbox ${lacks}.`);
    if (read_only && !capabilities.read_only) {
      throw new DowncityError(
        "SANDBOX_UNAVAILABLE",
        `The command did not run: it must not change the project, and the ${sandbox} sandbox cannot ensure ` +
          "that. Read with the file tools, or use a sandbox that has the read_only capability.",
      );
    }
    if (input !== undefined && typeof input?.[Symbol.asyncIterator] !== "function") {
      throw invalid_option("stdio.input", "a stream of bytes", input, { secret: true });
    }
    if (input && !capabilities.input) {
      const remedy = "Save the input in the project, and have the command read that file.";
      throw new DowncityError("INVALID_OPTION", `The ${sandbox} sandbox gives commands no input. ${remedy}`);
    }
    if (typeof cmd !== "string")
      throw new DowncityError("INVALID_TOOL_INPUT", `"cmd" must be text, not ${typeof cmd}.`);
    this.check_size("command", cmd);
    const name = Object.keys(env).find((key) => key.includes("\0") || env[key]?.includes("\0"));
    if (name === undefined && !cmd.includes("\0")) return;
    const what = name === undefined ? "The command" : `The variable ${JSON.stringify(name)}`;
    throw new DowncityError(
      "INVALID_TOOL_INPUT",
      `${what} holds a NUL character, which no shell can carry. Remove it.`,
    );
  }

  async #resolve(workdir: string): Promise<string> {
    const { files } = this.#binding;
    if ((await files.stat(workdir))?.type === "directory") return files.real_path(workdir);
    throw new DowncityError(
      "FILE_NOT_FOUND",
      `The workdir "${workdir}" is not a folder in the project. Create it first, or leave workdir out.`,
    );
  }
}
