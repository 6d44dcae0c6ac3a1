import type { Writable } from "node:stream";
import type { PathPolicy } from "../../protocol/files.ts";
import type { SandboxCommand } from "../../protocol/sandbox.ts";
import type { Env } from "../../protocol/tool.ts";
import type { Network } from "../widening.ts";
import type { Grants } from "./grants.ts";
import type { Layout } from "./layout.ts";
import type { Scratch } from "./scratch.ts";

/**
 * The standard streams of one `sh` inside an enclosure. It reads its script from stdin, and leads its own process
 * group.
 */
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
  /** The backend's own, with what a widened command adds. */
  readonly grants: Grants;
  readonly network: Network;
  /** Serves the proxy on the host's loopback, for an enclosure that has none of its own. Resolves to the port. */
  listen_on_loopback(): Promise<number>;
}

/** The supervisor leaves these dependencies to each sandbox, so that an install with no sandbox stays small. */
export interface Libraries {
  /** From `@anthropic-ai/sandbox-runtime/dist/sandbox`: http-proxy, parent-proxy, domain-pattern, resolved-address-guard. */
  proxy(): Promise<object[]>;
  /** `@xterm/headless`. */
  terminal(): Promise<object>;
}

/** What the proxy, ports and terminals need. */
export interface Relays {
  readonly libraries: Libraries;
  /** Whether commands that have this network use the host's loopback. */
  shares_loopback(network: Network): boolean;
  /** The script that runs socat inside the enclosure. Undefined if there is none. */
  socat(scratch: Scratch): Promise<string | undefined>;
}

/**
 * What a sandbox supplies to get the supervisor. Both methods are called again whenever an enclosure is replaced.
 *
 * Such a sandbox can declare `streaming`, `sessions` and `input`. It can declare `read_only` if it applies the mounts,
 * and `widening` if `plan` and `start` use the `grants` and `network` of their `launch`. With `relays`, it can also
 * declare `connections`, `terminal` and `ports`.
 */
export interface Backend {
  /** What the user opened to commands beyond the defaults. */
  readonly grants: Grants;
  /** Default: false. */
  readonly network?: Network;
  /** Says how to run socat inside. */
  readonly relays?: Relays;
  /** Where commands see `Scratch.temp`. Default: at its path on the host. */
  readonly temp_path?: string;
  /** The mounts, usually from `plan_layout`. Undefined when nothing is confined. */
  plan(launch: Launch): Layout | undefined;
  /** Starts an enclosure with those mounts. */
  start(launch: Launch, layout: Layout | undefined): Promise<Enclosure>;
}
