import { DowncityError, message_of } from "@downcity/workspace/protocol";
import type Docker from "dockerode";
import { status_of } from "./errors.ts";

interface PullEvent {
  id?: string;
  status?: string;
  error?: string;
  progressDetail?: { current?: number; total?: number };
}

const REPORT_MS = 1000;

export async function ensure_image(
  docker: Docker,
  image: string,
  progress: (message: string) => void,
  signal: AbortSignal,
) {
  try {
    await docker.getImage(image).inspect();
    return;
  } catch (error) {
    if (status_of(error) !== 404) throw error;
  }
  progress(`Pulling ${image}`);
  try {
    await pull(docker, image, progress, signal);
  } catch (error) {
    throw new DowncityError(
      "IMAGE_PULL_FAILED",
      `The image ${image} could not be pulled (${message_of(error).trim()}). Check its name and the network. If it ` +
        `needs a login, run "docker pull ${image}" once.`,
      { cause: error },
    );
  }
  progress(`Pulled ${image}`);
}

async function pull(docker: Docker, image: string, progress: (message: string) => void, signal: AbortSignal) {
  const stream = await docker.pull(image, { abortSignal: signal });
  const layers = new Map<string | undefined, number>();
  let reported = Number.NEGATIVE_INFINITY;
  await new Promise<void>((resolve, reject) => {
    const on_event = ({ id, status, error, progressDetail }: PullEvent) => {
      // The status was 200 long before: a failure arrives as one more event.
      if (error) reject(new Error(error));
      if (status !== "Downloading") return;
      layers.set(id, progressDetail?.current ?? 0);
      if (performance.now() - reported < REPORT_MS) return;
      reported = performance.now();
      const bytes = [...layers.values()].reduce((sum, each) => sum + each);
      progress(`Pulling ${image}: ${(bytes / 1e6).toFixed(1)} MB so far`);
    };
    docker.modem.followProgress(stream, (error) => (error ? reject(error) : resolve()), on_event);
  });
}
