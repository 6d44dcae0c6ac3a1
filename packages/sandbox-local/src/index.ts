import {
  SANDBOX_API_VERSION,
  type Sandbox,
  type SandboxContext,
  type SandboxInstance,
} from "@downcity/workspace/protocol";
import {
  connections_for,
  describe_network,
  find_socat,
  resolve_grants,
  supervise,
} from "@downcity/workspace/supervisor";
import { check_local_options, type LocalSandboxOptions, unavailable } from "./options.ts";

export type { LocalSandboxOptions };

/**
 * Runs the host's own programs, confined by bubblewrap on Linux and by Seatbelt on macOS.
 *
 * Commands can read the system's folders (`/usr`, `/etc`, `/opt` and the like) and the folders on your `PATH`. For a
 * `bin` folder, they also read the `lib`, `libexec`, `include` and `share` beside it, and the programs that its links
 * point to. They read what rustup, Volta, asdf, pyenv, rbenv, nodenv and uv have installed in their default folders.
 *
 * On Linux, `/tmp` and `/var/tmp` are the sandbox's temp folder, and `/etc/passwd` gives `HOME` as your home, for
 * programs such as Java. Commands cannot make user namespaces.
 */
export class LocalSandbox implements Sandbox {
  readonly name = "local";
  readonly api_version = SANDBOX_API_VERSION;
  readonly capabilities: Sandbox["capabilities"];
  readonly #options: LocalSandboxOptions;

  constructor(options: LocalSandboxOptions = {}) {
    check_local_options(options);
    this.#options = structuredClone(options);
    this.capabilities = capabilities_of(options);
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

function capabilities_of({ confine = true, network }: LocalSandboxOptions): Sandbox["capabilities"] {
  const has_socat = find_socat() !== undefined;
  const is_proxied = confine && (has_socat || process.platform === "darwin");
  const files = "Commands can write the project, $HOME and $TMPDIR; git's config and hooks are read-only.";
  return {
    ...{ native_programs: true, streaming: true, sessions: true, input: true, warm_up: true },
    read_only: confine,
    widening: confine,
    connections: connections_for(network, is_proxied),
    terminal: has_socat,
    ports: has_socat || !confine || network === true,
    note: confine ? files + describe_network(network, is_proxied) : undefined,
  };
}
