import type { Writable } from "node:stream";
import type { PathPolicy } from "../../protocol/files.ts";
import type { SandboxCommand } from "../../protocol/sandbox.ts";
import type { Env } from "../../protocol/tool.ts";
import type { Grants } from "./grants.ts";
import type { Layout } from "./layout.ts";
import type { Scratch } from "./scratch.ts";

/** The standard streams of one `sh` that runs inside an enclosure and reads its script from stdin. */
export interface Channel {
  readonly input: Writable;
  /** Called once. `on_end` follows the last output, and may repeat. */
  read(on_data: SandboxCommand["on_data"], on_end: () => void): void;
  /** Lets go of the streams. */
  destroy(): void;
}

/** One running container, set of namespaces or the like. */
export interface Enclosure {
  /** The first shell. The enclosure must end when this shell does, as it will when the host dies. */
  readonly control: Channel;
  /** Set when `destroy` cannot end every process by itself, so that the control shell has to. */
  readonly shares_processes?: boolean;
  /** What commands have before the Workspace's variables. */
  readonly env: Env;
  /** Starts another shell. `run` executes a line of script in the control shell, and returns its output. */
  open_channel(run: (script: string) => Promise<string>): Promise<Channel>;
  /** The error to show when the control shell never answered, given what it printed. */
  explain(output: string): Error;
  /** Ends every process. */
  destroy(): Promise<void>;
}

export interface Launch {
  readonly policy: PathPolicy;
  readonly scratch: Scratch;
  /** Aborts when the sandbox closes. */
  readonly signal: AbortSignal;
  /** The enclosure is for read-only commands. The layout that `start` is given already says so. */
  readonly read_only: boolean;
}

/** What a sandbox supplies to get the supervisor. Both methods are called again whenever an enclosure is replaced. */
export interface Backend {
  /** What the user opened to commands beyond the defaults. */
  readonly grants: Grants;
  /** Undefined when nothing is confined. */
  plan(launch: Launch): Layout | undefined;
  start(launch: Launch, layout: Layout | undefined): Promise<Enclosure>;
}
