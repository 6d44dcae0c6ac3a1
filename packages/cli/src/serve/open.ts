import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { LocalStorage } from "@downcity/workspace";

/**
 * Opens an address that holds a token. Every user of the machine can read a command line, so the browser is given a
 * file in private storage that leads there. `cleanup` removes that file.
 */
export async function open_in_browser(address: URL, cleanup: AsyncDisposableStack): Promise<void> {
  const { default: open } = await import("open");
  const folder = await new LocalStorage().scope(["sign-in"]).local_folder([]);
  const path = cleanup.adopt(await mkdtemp(join(folder, "open-")), (made) =>
    rm(made, { recursive: true, force: true }),
  );
  const page = join(path, "console.html");
  const html = `<!doctype html><title>Downcity</title><meta http-equiv="refresh" content="0; url=${address}">`;
  await writeFile(page, html, { mode: 0o600 });
  await open(pathToFileURL(page).href);
}
