import type { IncomingMessage } from "node:http";
import type { SandboxContext } from "@downcity/workspace/protocol";
import type { Mount } from "@downcity/workspace/supervisor";
import type Docker from "dockerode";
import { status_of } from "./errors.ts";
import type { DockerSandboxOptions } from "./options.ts";

/** On every container, with the project's path as its value. */
const LABEL = "downcity.workspace";
const ABANDONED_AFTER_S = 600;

export async function create_container(
  docker: Docker,
  context: SandboxContext,
  options: DockerSandboxOptions,
  mounts: readonly Mount[],
): Promise<Docker.Container> {
  const { SecurityOptions } = (await docker.info()) as { SecurityOptions?: string[] };
  // A rootless engine maps the container's root to the user.
  const rootless = SecurityOptions?.includes("name=rootless");
  const memory = (options.memory_mb ?? 4096) * 2 ** 20;
  return docker.createContainer({
    Image: options.image,
    Entrypoint: ["sh"],
    Cmd: ["-s"],
    WorkingDir: "/",
    User: rootless ? "0:0" : `${process.getuid?.()}:${process.getgid?.()}`,
    Labels: { [LABEL]: context.workspace_path },
    Healthcheck: { Test: ["NONE"] },
    // The shell's stdin ends with the host's connection, however the host ends, and the container is then removed.
    OpenStdin: true,
    StdinOnce: true,
    AttachStdin: true,
    HostConfig: {
      AutoRemove: true,
      Init: true,
      NetworkMode: options.network === true ? (options.docker_network ?? "host") : "none",
      CapDrop: ["ALL"],
      SecurityOpt: ["no-new-privileges"],
      ReadonlyRootfs: true,
      Memory: memory,
      MemorySwap: memory,
      PidsLimit: options.max_processes ?? 1024,
      NanoCpus: Math.round((options.cpus ?? 0) * 1e9),
      LogConfig: { Type: "none", Config: {} },
      Mounts: mounts.map(({ path, source, writable }) =>
        source === undefined
          ? {
              Type: "tmpfs",
              Source: "",
              Target: path,
              ReadOnly: true,
              TmpfsOptions: { Mode: 0o755, SizeBytes: 2 ** 20 },
            }
          : { Type: "bind", Source: source, Target: path, ReadOnly: !writable },
      ),
    },
  });
}

/** By image id. */
const second_git = new Map<string, boolean>();

/** Whether the image has a copy of git among git's own programs, as Debian and Ubuntu do, which the wrapper can run. */
export async function has_second_git(docker: Docker, context: SandboxContext, options: DockerSandboxOptions) {
  const { Id } = await docker.getImage(options.image).inspect();
  if (!second_git.has(Id)) {
    const container = await create_container(docker, context, options, []);
    const is_file = (path: string) =>
      container.infoArchive({ path }).then(
        (reply: IncomingMessage) => {
          const stat = Buffer.from(String(reply.resume().headers["x-docker-container-path-stat"]), "base64");
          return !JSON.parse(stat.toString()).linkTarget;
        },
        () => false,
      );
    try {
      second_git.set(Id, (await is_file("/usr/lib/git-core/git")) && (await is_file("/usr/bin/git")));
    } finally {
      await remove_container(container);
    }
  }
  return second_git.get(Id);
}

/** Resolves once the container is gone, or its engine is. An engine that comes back removes it by itself. */
export async function remove_container(container: Docker.Container): Promise<void> {
  const abortSignal = AbortSignal.timeout(30_000);
  try {
    await container.remove({ force: true, v: true, abortSignal } as Docker.ContainerRemoveOptions);
  } catch (error) {
    const status = status_of(error);
    // 409: the engine is removing it already.
    if (status === 409) await container.wait({ condition: "removed", abortSignal }).catch(() => {});
    else if (status !== undefined && status !== 404) throw error;
  }
}

/** A host that was killed between creating a container and starting it leaves one that nothing else would remove. */
export async function remove_abandoned(docker: Docker, abortSignal: AbortSignal): Promise<void> {
  const created = await docker.listContainers({
    all: true,
    filters: { label: [LABEL], status: ["created"] },
    abortSignal,
  });
  const abandoned = created.filter(({ Created }) => Date.now() / 1000 - Created > ABANDONED_AFTER_S);
  await Promise.allSettled(abandoned.map(({ Id }) => remove_container(docker.getContainer(Id))));
}
