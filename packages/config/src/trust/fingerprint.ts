import { createHash, hash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

/** `stamp` hashes the files' sizes and change times, which no command can set back. While it holds, `digest` is reused. */
export interface Fingerprint {
  digest: string;
  stamp?: string;
}

export function fingerprint_package(folder: string, known?: Fingerprint): Fingerprint {
  const files = list_files(folder).map((path) => ({ path, stats: lstatSync(path) }));
  const stamp = hash("sha256", files.map(({ path, stats }) => [path, stats.size, stats.ctimeMs, stats.ino]).join("\0"));
  if (known?.stamp === stamp) return known;
  const content = createHash("sha256");
  for (const { path, stats } of files) {
    content.update(`${path}\0${stats.size}\0`).update(stats.isFile() ? readFileSync(path) : readlinkSync(path));
  }
  return { digest: content.digest("hex"), stamp };
}

/** The packages in a nested node_modules have fingerprints of their own. */
function list_files(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return ["node_modules", ".git"].includes(entry.name) ? [] : list_files(path);
      return entry.isFile() || entry.isSymbolicLink() ? [path] : [];
    })
    .sort();
}
