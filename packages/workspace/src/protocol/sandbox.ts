import type { PathPolicy, PosixFiles } from "./files.ts";
import type { Env } from "./tool.ts";

/** What a sandbox gives as its `api_version`. A Shell refuses any other with `SANDBOX_INCOMPATIBLE`. */
export const SANDBOX_API_VERSION = 1;

/**
 * A sandbox publishes an `Exposure` on the `node:diagnostics_channel` of this name when running commands could write a
 * protected path for a moment. The host then does not take a change to that path for the user's own.
 */
export const EXPOSURE_CHANNEL = "downcity:sandbox:exposure";

export interface Exposure {
  readonly path: string;
  /** When the last such command ended, in milliseconds since 1970. A later message replaces an earlier one. */
  readonly until: number;
}

/** What a sandbox can do. The shell tools offer the model only what is declared here. */
export interface SandboxCapabilities {
  /** Runs programs other than its own built-in commands. */
  readonly native_programs: boolean;
  /** Delivers output while a command runs. */
  readonly streaming: boolean;
  /** Keeps long-running commands with live stdin, which is what `shell_session` needs. */
  readonly sessions: boolean;
  /** Gives a command's `input` to its stdin, byte for byte. `downcity exec` can then be piped into. */
  readonly input?: boolean;
  /**
   * Keeps a `read_only` command from changing the project. Without it the Shell refuses such commands, so none runs in
   * plan mode.
   */
  readonly read_only?: boolean;
  /**
   * Calls a command's `may_connect` before a connection that the sandbox's own options do not allow. With "ask" the Shell
   * asks the user, and with "refuse" it only names the domain in the result.
   */
  readonly connections?: "ask" | "refuse" | undefined;
  /** Opens what a command's `allow` names to that command alone. The Shell gets the user's approval. */
  readonly widening?: boolean;
  /** Gives a command with `terminal` a real terminal, and its text through `screen()`. */
  readonly terminal?: boolean;
  /** Serves a command's `ports` on the host's loopback. */
  readonly ports?: boolean;
  /** Is cheap to keep running, so the Shell starts it while the model thinks in the first turn. */
  readonly warm_up?: boolean;
  /** Tells the model what this sandbox lacks, in the shell tool's description. */
  readonly note?: string;
}

/** A reusable description of where commands run. Each entered Workspace opens its own instance on first use. */
export interface Sandbox {
  /** What errors call it. */
  readonly name: string;
  /** `SANDBOX_API_VERSION`. */
  readonly api_version: number;
  readonly capabilities: SandboxCapabilities;
  /** Called once for each entered Workspace, when it is first needed, and again if it failed. */
  open(context: SandboxContext): Promise<SandboxInstance>;
}

export interface SandboxContext {
  /** The project. It must appear at this same path inside. */
  readonly workspace_path: string;
  /** An existing folder on the host, in private storage, that is the commands' `HOME`. */
  readonly home_path: string;
  /** The project's files behind the file tools' guards, for a sandbox that cannot mount. */
  readonly files: PosixFiles;
  /** What must be kept from commands right now. Cheap, and returns the same object until something changes. */
  policy(): PathPolicy;
  /** Tells the user of slow set-up, such as pulling an image, or of a protected file that was set aside. */
  progress(message: string): void;
  /** Aborts when the Shell closes, so that slow set-up need not finish first. */
  readonly signal?: AbortSignal;
}

/** What one command may reach beyond the sandbox's options. Private storage and protected files stay closed. */
export interface Widening {
  /** `true` is the host's whole network. A list holds names such as `example.com`, `*.example.com` or `localhost:3000`. */
  readonly network?: boolean | readonly string[] | undefined;
  /** Existing files and folders. A path is absolute, under `~/`, or relative to the project. */
  readonly write?: readonly string[] | undefined;
}

export interface SandboxCommand {
  /** Run it in a clean shell. Other commands may be running at the same time. */
  readonly cmd: string;
  /** Absolute, inside the project. */
  readonly cwd: string;
  /** For the command alone, never for a launcher on the host. */
  readonly env: Env;
  /** Keeps stdin open for `write`. Otherwise the command reads `input`, if any, and then end-of-file. */
  readonly interactive: boolean;
  /** Given only with the `input` capability. If it throws, the command is ended and `exited` rejects. */
  readonly input?: AsyncIterable<Uint8Array> | undefined;
  /**
   * Given only with the `read_only` capability. The command, and all that it starts, can write only `HOME` and a temp
   * folder. Commands before it, beside it and after it are not affected.
   */
  readonly read_only?: boolean | undefined;
  /** Given only with the `widening` capability. Commands before it, beside it and after it stay confined. */
  readonly allow?: Widening | undefined;
  /** Given only with the `terminal` capability, to an `interactive` command. All that it prints comes as `stdout`. */
  readonly terminal?: boolean | undefined;
  /**
   * Given only with the `ports` capability. Until the command ends, each of these at 127.0.0.1 on the host leads to the
   * same port on the command's loopback. If one is taken, `spawn` throws `PORT_IN_USE` and nothing runs.
   */
  readonly ports?: readonly number[] | undefined;
  /** Given only with the `connections` capability. It may wait for the user, and never rejects. */
  readonly may_connect?: ((host: string, port: number) => Promise<boolean>) | undefined;
  /** Takes the raw output. The bytes are only valid during the call. */
  on_data(stream: "stdout" | "stderr", bytes: Uint8Array): void;
}

export interface SandboxProcess {
  /** The exit code, after the last `on_data`. Rejects if the sandbox itself failed. */
  readonly exited: Promise<number>;
  /** Feeds the stdin of an `interactive` command. */
  write(text: string): Promise<void>;
  /** Gives the command end-of-file after what was written. Needed with the `sessions` capability. */
  close_input?(): Promise<void>;
  /** For a command with `terminal`: the lines that have scrolled away since the last call, and then its screen. */
  screen?(): Promise<string>;
  /** Ends the whole process tree, and resolves once it is gone. Does nothing after the command has ended. */
  kill(): Promise<void>;
}

export interface TempFolder {
  /** As commands see it. */
  readonly path: string;
  readonly host_path: string;
}

export interface SandboxInstance {
  /** Starts a command, and resolves while it runs. */
  spawn(command: SandboxCommand): Promise<SandboxProcess>;
  /** Lets the file tools reach the commands' temp folder. Leave it out if that is not on this machine. */
  temp_folder?(): Promise<TempFolder>;
  /** Ends every process and frees everything. Safe to repeat. The death of the host must end every process too. */
  close(): Promise<void>;
}
