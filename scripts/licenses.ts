import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const NOTICES = "THIRD-PARTY-LICENSES.txt";

/** The folders of the libraries that a bundle's input files belong to. */
export function libraries_of(inputs: readonly string[]): string[] {
  return inputs.flatMap((input) => /^.*node_modules[\\/](?:@[^\\/]+[\\/])?[^\\/]+/.exec(input) ?? []);
}

/** Writes the libraries' licences into `folder`. `remarks` adds to a library's heading, by its name. */
export function write_notices(
  folder: string,
  libraries: readonly string[],
  remarks: Record<string, string> = {},
): void {
  const notices = [...new Set(libraries)].sort().map((library) => {
    const { name, version, license } = JSON.parse(readFileSync(join(library, "package.json"), "utf8"));
    const texts = readdirSync(library)
      .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
      .map((file) => readFileSync(join(library, file), "utf8").trim());
    return [`${name} ${version} (${license})${remarks[name] ?? ""}`, ...texts].join("\n\n");
  });
  if (notices.length > 0) writeFileSync(join(folder, NOTICES), `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`);
}
