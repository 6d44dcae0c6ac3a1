import path from "path-browserify";

export function pathToFileURL(file: string): URL {
  const absolute = path.resolve(file) + (/.\/$/.test(file) ? "/" : "");
  return new URL(`file://${absolute.split("/").map(encodeURIComponent).join("/")}`);
}

export function fileURLToPath(url: string | URL): string {
  return decodeURIComponent(new URL(url).pathname);
}
