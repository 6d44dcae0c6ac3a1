import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";

/** The engine's HTTP status, if it answered at all. */
export function status_of(error: unknown): number | undefined {
  return (error as { statusCode?: number }).statusCode;
}

export function engine_error(error: unknown, image: string): unknown {
  if (is_downcity_error(error)) return error;
  const detail = message_of(error).trim();
  return new DowncityError("SANDBOX_UNAVAILABLE", explain(error, detail, image), { cause: error });
}

export function unfit_image(image: string, detail: string): string {
  return (
    `The image ${image} could not run a shell (${detail}). Choose an image that has sh, cat, grep and sleep, and limits ` +
    "that let them start."
  );
}

function explain(error: unknown, detail: string, image: string): string {
  if ((error as NodeJS.ErrnoException).code === "EACCES") {
    return `This user may not use the Docker engine (${detail}). Join the docker group, or set DOCKER_HOST to a rootless engine.`;
  }
  if (status_of(error) === undefined) {
    return (
      `DockerSandbox cannot reach a Docker engine (${detail}). Start Docker or point DOCKER_HOST at it, or use ` +
      "@downcity/sandbox-local or @downcity/sandbox-vm."
    );
  }
  if (/bind source path|mounts denied/i.test(detail)) {
    return (
      `The Docker engine cannot see this machine's files (${detail}). Use an engine on this machine, and share the ` +
      "project, the home folder and the temp folder with it."
    );
  }
  return `The Docker engine refused to run ${image} (${detail}). Correct the sandbox's options or the engine's set-up.`;
}
