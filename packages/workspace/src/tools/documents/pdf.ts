import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { find_unbundled } from "../../checks/unbundled.ts";
import { DowncityError, message_of } from "../../protocol/errors.ts";

const UNPDF = { specifier: "unpdf", owner: "@downcity/workspace", purpose: "Reading a PDF" };
const TIMEOUT_MS = 60_000;
const HEAP_MB = 1024;

/** A PDF's text, page by page. It is parsed in a thread, so that no file can hold up or end the process. */
export async function pdf_text(bytes: Uint8Array, path: string, signal?: AbortSignal): Promise<string> {
  const worker = new Worker(`(${in_thread})(require)`, {
    eval: true,
    execArgv: [],
    workerData: { library: find_unbundled(UNPDF, import.meta.url), bytes: new Uint8Array(bytes) },
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
    // Standard output may be a protocol's.
    stdout: true,
    stderr: true,
  });
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const [pages] = (await once(worker, "message", { signal: AbortSignal.any([timeout, signal ?? timeout]) })) as [
      string[],
    ];
    const scanned = "[No text. It may be a scan, which a command such as pdftoppm can turn into an image.]";
    return pages.map((text, index) => `[Page ${index + 1} of ${pages.length}]\n${text.trim() || scanned}\n`).join("");
  } catch (cause) {
    signal?.throwIfAborted();
    const reason = timeout.aborted ? `it took over ${TIMEOUT_MS} ms` : message_of(cause).replace(/\.$/, "");
    const message = `The text of the PDF ${path} cannot be read: ${reason}. Inspect or convert it with a command.`;
    throw new DowncityError("BINARY_FILE", message, { cause });
  } finally {
    await worker.terminate();
  }
}

/** Runs from its source text, so it can use nothing else of this module. */
async function in_thread(load: NodeJS.Require): Promise<void> {
  const { parentPort, workerData } = load("node:worker_threads");
  const unpdf: typeof import("unpdf") = load(workerData.library);
  const { text } = await unpdf.extractText(workerData.bytes).catch(({ message }) => Promise.reject(new Error(message)));
  parentPort.postMessage(text);
}
