import { readdir, readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { getMimeType } from "hono/utils/mime";

/** The same folder whether this file runs from src/ or from dist/. */
const FOLDER = fileURLToPath(new URL("dist/console", import.meta.resolve("downcity/package.json")));

/** A reply is untrusted text. Should any of it become markup, it can still run nothing and reach no other site. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data: blob:",
  "font-src 'self'",
  "connect-src 'self'",
  "manifest-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");

const NOT_BUILT = "The console is not built. Run `npm run build` in the Downcity checkout. The API is under /v1/.\n";

/** Answers with the console's files. They are read once, so no request's path ever reaches the file system. */
export async function console_files(folder = FOLDER): Promise<(request: Request) => Response | undefined> {
  const files = new Map<string, { body: Uint8Array | string; type: string }>();
  for (const entry of await readdir(folder, { recursive: true, withFileTypes: true }).catch(() => [])) {
    if (!entry.isFile()) continue;
    const path = join(entry.parentPath, entry.name);
    const type = getMimeType(path) ?? "application/octet-stream";
    files.set(`/${relative(folder, path).replaceAll(sep, "/")}`, { body: await readFile(path), type });
  }
  files.set("/", files.get("/index.html") ?? { body: NOT_BUILT, type: "text/plain; charset=utf-8" });

  return ({ method, url }) => {
    const file = files.get(new URL(url).pathname);
    if (!file || (method !== "GET" && method !== "HEAD")) return undefined;
    const headers = {
      "content-type": file.type,
      "content-security-policy": POLICY,
      "referrer-policy": "no-referrer",
      "cross-origin-opener-policy": "same-origin",
      "cache-control": "no-cache",
    };
    return new Response(file.body, { headers });
  };
}
