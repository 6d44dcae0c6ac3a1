import { abortable, image_info } from "@downcity/support";
import { find_unbundled } from "@downcity/workspace/checks";
import type { PhotonImage } from "@silvia-odwyer/photon-node";

export interface Image {
  data: string;
  media_type: string;
}

interface Job {
  library: string;
  data: string;
  side: number;
  max_bytes: number;
  orientation: number;
  is_photo: boolean;
}

/** Decoding takes about 12 bytes a pixel, and a small file can claim any size. */
const MAX_PIXELS = 110_000_000;

/**
 * An upright copy within `side` pixels and `max_bytes` of base64. Undefined if the image cannot be decoded, or outside
 * Node. It is made in a thread that then ends: WebAssembly would hold up every session, and never gives memory back.
 */
export async function scale_image(data: string, side: number, max_bytes: number, signal: AbortSignal) {
  const info = image_info(data);
  if (!info || info.width * info.height > MAX_PIXELS) return undefined;
  const library = find_photon();
  if (!library) return undefined;
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  const { orientation = 1, media_type } = info;
  const workerData: Job = { library, data, side, max_bytes, orientation, is_photo: media_type === "image/jpeg" };
  const worker = new Worker(`(${in_thread})(require)`, { eval: true, execArgv: [], workerData });
  const scaled = new Promise<Image | undefined>((resolve) => {
    worker.once("message", resolve).once("error", () => resolve(undefined));
  });
  try {
    return await abortable(scaled, signal);
  } finally {
    await worker.terminate();
  }
}

function find_photon(): string | undefined {
  const photon = { specifier: "@silvia-odwyer/photon-node", owner: "@downcity/agent", purpose: "Scaling an image" };
  try {
    return find_unbundled(photon, import.meta.url);
  } catch (error) {
    if (globalThis.navigator?.userAgent.startsWith("Node.js")) throw error;
    return undefined;
  }
}

/** Runs from its source text, so it can use nothing else of this module. */
function in_thread(load: NodeJS.Require): void {
  const { parentPort, workerData } = load("node:worker_threads");
  const { library, data, side, max_bytes, orientation, is_photo } = workerData as Job;
  const photon: typeof import("@silvia-odwyer/photon-node") = load(library);
  let image: PhotonImage = photon.PhotonImage.new_from_byteslice(Buffer.from(data, "base64"));
  for (let factor = Math.min(1, side / Math.max(image.get_width(), image.get_height())); ; factor = 0.75) {
    const width = Math.max(1, Math.round(image.get_width() * factor));
    const height = Math.max(1, Math.round(image.get_height() * factor));
    if (factor < 1) image = photon.resize(image, width, height, photon.SamplingFilter.CatmullRom);

    // PNG keeps a screenshot's text sharp.
    let bytes = is_photo ? undefined : image.get_bytes();
    const is_png = bytes !== undefined && bytes.length <= max_bytes * 0.75;
    if (!bytes || !is_png) {
      // The copy has no EXIF data and no transparency, so its pixels are turned, and laid on white.
      const [from, to] = [image.get_raw_pixels(), new Uint8Array(width * height * 4).fill(255)];
      const [flips_x, flips_y] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
      const swaps = orientation > 4;
      for (let pixel = 0; pixel < width * height; pixel++) {
        const x = flips_x ? width - 1 - (pixel % width) : pixel % width;
        const y = flips_y ? height - 1 - Math.floor(pixel / width) : Math.floor(pixel / width);
        const at = (swaps ? x * height + y : y * width + x) * 4;
        const alpha = (from[pixel * 4 + 3] as number) / 255;
        for (let colour = 0; colour < 3; colour++)
          to[at + colour] = 255 - (255 - (from[pixel * 4 + colour] as number)) * alpha;
      }
      bytes = new photon.PhotonImage(to, swaps ? height : width, swaps ? width : height).get_bytes_jpeg(85);
    }
    if (bytes.length > max_bytes * 0.75) continue;
    parentPort.postMessage({
      data: Buffer.from(bytes).toString("base64"),
      media_type: `image/${is_png ? "png" : "jpeg"}`,
    });
    return;
  }
}
