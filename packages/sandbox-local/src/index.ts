import {
  SANDBOX_API_VERSION,
  type Sandbox,
  type SandboxContext,
  type SandboxInstance,
} from "@downcity/workspace/protocol";
import { resolve_grants, supervise } from "@downcity/workspace/supervisor";
import { check_local_options, type LocalSandboxOptions, unavailable } from "./options.ts";

export type { LocalSandboxOptions };

/** Runs the host's own programs, confined by bubblewrap on Linux and by Seatbelt on macOS. */
export class LocalSandbox implements Sandbox {
  readonly name = "local";
  readonly api_version = SANDBOX_API_VERSION;
  readonly capabilities: Sandbox["capabilities"];
  readonly #options: LocalSandboxOptions;

  constructor(options: LocalSandboxOptions = {}) {
    check_local_options(options);
    this.#options = structuredClone(options);
    const note = describe(options);
    const read_only = options.confine !== false;
    this.capabilities = { native_programs: true, streaming: true, sessions: true, input: true, read_only, note };
  }

  async open(context: SandboxContext): Promise<SandboxInstance> {
    const { confine = true, network = false } = this.#options;
    const { backend } = await load_platform(confine);
    return supervise(context, backend(context, resolve_grants(context, this.#options), network));
  }
}

export default function local_sandbox(options?: LocalSandboxOptions): LocalSandbox {
  return new LocalSandbox(options);
}

function load_platform(confine: boolean) {
  if (process.platform === "win32") throw unavailable("needs a POSIX system. On Windows, run it under WSL 2");
  if (!confine) return import("./platforms/bare.ts");
  if (process.platform === "linux") return import("./platforms/linux.ts");
  if (process.platform === "darwin") return import("./platforms/macos.ts");
  throw unavailable(`cannot confine commands on ${process.platform}. Run it on Linux or macOS`);
}

function describe({ confine, network }: LocalSandboxOptions): string | undefined {
  if (confine === false) return undefined;
  const files = "Commands can write the project, $HOME and $TMPDIR; git's config and hooks are read-only.";
  if (network === true) return files;
  if (!network || network.length === 0) return `${files} There is no network.`;
  return `${files} The network is an HTTP proxy that reaches only: ${network.join(", ")}.`;
}
