import type { Duplex } from "node:stream";
import { load_unbundled } from "@downcity/workspace/checks";
import { DowncityError, type SandboxContext } from "@downcity/workspace/protocol";
import {
  type Backend,
  type Channel,
  type Enclosure,
  type Grants,
  is_program,
  type Launch,
  type Layout,
  plan_layout,
  SHARED_PATH,
  stand_ins,
  writable_roots,
} from "@downcity/workspace/supervisor";
import type Docker from "dockerode";
import { docker_channel } from "./channel.ts";
import { create_container, has_second_git, remove_abandoned, remove_container } from "./container.ts";
import { engine_error, unfit_image } from "./errors.ts";
import { ensure_image } from "./image.ts";
import type { DockerSandboxOptions } from "./options.ts";
import { container_relays } from "./relays.ts";

/** Its SSH client has native parts. */
const DOCKERODE = { specifier: "dockerode", owner: "@downcity/sandbox-docker", purpose: "Talking to Docker" };

const FIRST_ANSWER_MS = 20_000;

export function backend(context: SandboxContext, grants: Grants, options: DockerSandboxOptions): Backend {
  const { network = false, docker_network = "host" } = options;
  return {
    grants,
    network,
    relays: container_relays(
      writable_roots(context, grants),
      (network) => network === true && docker_network === "host",
    ),
    temp_path: "/tmp",
    plan: (launch) =>
      plan_layout(context, launch, launch.grants, {
        read: [],
        hidden: [],
        stand_ins: stand_ins(context, launch.scratch),
      }),
    start: (launch, layout) =>
      start_enclosure(context, { ...options, network: launch.network }, launch, layout).catch((error) => {
        launch.signal.throwIfAborted();
        throw engine_error(error, options.image);
      }),
  };
}

async function start_enclosure(
  context: SandboxContext,
  options: DockerSandboxOptions,
  { scratch, signal }: Launch,
  layout: Layout | undefined,
): Promise<Enclosure> {
  const { image } = options;
  const docker = new (load_unbundled<typeof Docker>(DOCKERODE, import.meta.url))();
  // An engine that takes the connection and never answers would otherwise hang every command.
  await remove_abandoned(docker, AbortSignal.any([signal, AbortSignal.timeout(FIRST_ANSWER_MS)]));
  const [env] = await Promise.all([
    scratch.env({ temp: "/tmp", shared: SHARED_PATH }),
    ensure_image(docker, image, context.progress, signal),
  ]);
  // The wrapper takes the place of the image's git, for programs that name its path or set their own `PATH`.
  const is_wrapped = is_program(scratch.git.wrapper) && (await has_second_git(docker, context, options));
  const git = is_wrapped ? [{ path: "/usr/bin/git", source: scratch.git.wrapper, writable: false }] : [];
  const container = await create_container(docker, context, options, [...(layout?.mounts ?? []), ...git]);
  let control: Channel | undefined;
  const destroy = async () => {
    // This ends the container's processes sooner than the engine gets round to it.
    control?.input.end();
    await remove_container(container);
  };
  try {
    control = await attach(container);
    await container.start();
  } catch (error) {
    control?.destroy();
    await destroy();
    throw error;
  }
  return {
    control,
    env: { ...env, ...layout?.env },
    open_channel: () => open_shell(container).catch((error) => Promise.reject(engine_error(error, image))),
    explain: (output) => new DowncityError("SANDBOX_UNAVAILABLE", unfit_image(image, output || "it ended at once")),
    destroy,
  };
}

async function attach(container: Docker.Container): Promise<Channel> {
  // dockerode sends a body that the engine passes on as input. `true` is both JSON and a harmless command.
  const request = { hijack: true, _query: { stream: true, stdin: true, stdout: true, stderr: true }, _body: true };
  const socket = (await container.attach(request)) as unknown as Duplex;
  socket.write("\n");
  return docker_channel(socket);
}

async function open_shell(container: Docker.Container): Promise<Channel> {
  const exec = await container.exec({ Cmd: ["sh"], AttachStdin: true, AttachStdout: true, AttachStderr: true });
  return docker_channel(await exec.start({ hijack: true, stdin: true }));
}
