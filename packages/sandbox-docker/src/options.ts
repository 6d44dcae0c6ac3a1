import { BOOLEAN, check_options, invalid_option, matching, POSITIVE_INTEGER } from "@downcity/workspace/checks";
import { GRANT_RULES, type GrantOptions } from "@downcity/workspace/supervisor";

export interface DockerSandboxOptions extends GrantOptions {
  /** Any Linux image with `sh`, `cat`, `grep` and `sleep`. It is pulled if the engine lacks it. */
  image: string;
  /** `true` gives the network that `docker_network` names. Default: false, which is none. */
  network?: boolean;
  /** Default: "host", which is what `network: true` means in every sandbox. */
  docker_network?: string;
  /** Default: 4096. */
  memory_mb?: number;
  /** Processes and threads. Default: 1024. */
  max_processes?: number;
  /** Default: no limit. */
  cpus?: number;
}

export function check_docker_options(options: DockerSandboxOptions | undefined): void {
  check_options("DockerSandbox", options ?? {}, {
    image: { ...matching('the name of an image, such as "node:24"', /^(?!.*\.\.)\w[\w.:/@-]*$/), required: true },
    network: { ...BOOLEAN, expected: "true or false (only LocalSandbox takes a list of domains)" },
    docker_network: matching('the name of a Docker network, such as "bridge"', /^\w[\w.-]*$/),
    ...GRANT_RULES,
    memory_mb: POSITIVE_INTEGER,
    max_processes: POSITIVE_INTEGER,
    cpus: { expected: "a number above 0", accepts: (value) => Number.isFinite(value) && (value as number) > 0 },
  });
  if (options?.docker_network !== undefined && !options.network) {
    throw invalid_option("network", "true when `docker_network` is given", options.network);
  }
}
