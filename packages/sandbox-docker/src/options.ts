import { check_options, invalid_option, matching, POSITIVE_INTEGER } from "@downcity/workspace/checks";
import { GRANT_RULES, type GrantOptions, NETWORK_RULE, type Network } from "@downcity/workspace/supervisor";

export interface DockerSandboxOptions extends GrantOptions {
  /** Any Linux image with `sh`, `cat`, `grep` and `sleep`, such as busybox. It is pulled if the engine lacks it. */
  image: string;
  /**
   * What commands reach unasked: `true` for the network that `docker_network` names, or a list of domains. The user is
   * asked about any other domain, unless it is `false`. Default: an empty list.
   */
  network?: Network;
  /** The Docker network that `network: true` joins, such as "bridge". Default: "host". */
  docker_network?: string;
  /** The container has no swap beyond this. Default: 4096. */
  memory_mb?: number;
  /** Processes and threads. Default: 1024. */
  max_processes?: number;
  /** How many CPUs' worth of time it may use. Default: no limit. */
  cpus?: number;
}

export function check_docker_options(options: DockerSandboxOptions | undefined): void {
  check_options("DockerSandbox", options ?? {}, {
    image: { ...matching('the name of an image, such as "node:24"', /^(?!.*\.\.)\w[\w.:/@-]*$/), required: true },
    network: NETWORK_RULE,
    docker_network: matching('the name of a Docker network, such as "bridge"', /^\w[\w.-]*$/),
    ...GRANT_RULES,
    memory_mb: POSITIVE_INTEGER,
    max_processes: POSITIVE_INTEGER,
    cpus: { expected: "a number above 0", accepts: (value) => Number.isFinite(value) && (value as number) > 0 },
  });
  if (options?.docker_network !== undefined && options.network !== true) {
    throw invalid_option("network", "true when `docker_network` is given", options.network);
  }
}
