import {
  DowncityError,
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
import { check_docker_options, type DockerSandboxOptions } from "./options.ts";

export type { DockerSandboxOptions };

/**
 * Runs commands in one container for each entered Workspace, on the engine that `DOCKER_HOST` names. The container has
 * your uid and gid, a read-only root, no capabilities, no new privileges, and an init.
 *
 * The image needs no socat. The host's is copied in, which needs a Linux host and a temp folder that can run programs.
 *
 * If the container is killed or the engine restarts, the running command fails with `SANDBOX_LOST`, and the next one
 * starts a new container.
 */
export class DockerSandbox implements Sandbox {
  readonly name = "docker";
  readonly api_version = SANDBOX_API_VERSION;
  readonly capabilities: Sandbox["capabilities"];
  readonly #options: DockerSandboxOptions;

  constructor(options: DockerSandboxOptions) {
    check_docker_options(options);
    this.#options = structuredClone(options);
    const { image, network } = options;
    const has_socat = find_socat() !== undefined;
    const files = "and can write the project, $HOME and $TMPDIR; git's config and hooks are read-only.";
    this.capabilities = {
      ...{ native_programs: true, streaming: true, sessions: true, input: true, read_only: true },
      ...{ widening: true, warm_up: true, terminal: has_socat, ports: has_socat },
      connections: connections_for(network, has_socat),
      note: `Commands run in a container of ${image}, ${files}${describe_network(network, has_socat)}`,
    };
  }

  async open(context: SandboxContext): Promise<SandboxInstance> {
    if (process.platform === "win32") {
      throw new DowncityError(
        "SANDBOX_UNAVAILABLE",
        "DockerSandbox shows the project at its host path, and a Linux container has no Windows paths. Run it under " +
          "WSL 2, or use @downcity/sandbox-vm.",
      );
    }
    const { backend } = await import("./backend.ts");
    return supervise(context, backend(context, resolve_grants(context, this.#options), this.#options));
  }
}

export default function docker_sandbox(options: DockerSandboxOptions): DockerSandbox {
  return new DockerSandbox(options);
}
