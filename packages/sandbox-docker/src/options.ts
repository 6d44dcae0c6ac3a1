import { DowncityError } from "@downcity/workspace/protocol";
import {
  check_options,
  GRANT_RULES,
  type GrantOptions,
  type OptionRule,
  POSITIVE_INTEGER,
} from "@downcity/workspace/supervisor";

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

const matching = (expected: string, pattern: RegExp): OptionRule => ({
  expected,
  accepts: (value) => typeof value === "string" && pattern.test(value),
});

export function check_docker_options(options: DockerSandboxOptions | undefined): void {
  check_options("DockerSandbox", options ?? {}, {
    image: matching('the name of an image, such as "node:24"', /^(?!.*\.\.)\w[\w.:/@-]*$/),
    network: {
      expected: "true or false (only LocalSandbox takes a list of domains)",
      accepts: (value) => typeof value === "boolean",
    },
    docker_network: matching('the name of a Docker network, such as "bridge"', /^\w[\w.-]*$/),
    ...GRANT_RULES,
    memory_mb: POSITIVE_INTEGER,
    max_processes: POSITIVE_INTEGER,
    cpus: { expected: "a number above 0", accepts: (value) => Number.isFinite(value) && (value as number) > 0 },
  });
  if (options?.image === undefined) {
    throw new DowncityError("INVALID_OPTION", 'DockerSandbox needs the option "image", such as { image: "node:24" }.');
  }
  if (options.docker_network !== undefined && !options.network) {
    throw new DowncityError("INVALID_OPTION", 'The option "docker_network" of DockerSandbox needs network: true.');
  }
}
