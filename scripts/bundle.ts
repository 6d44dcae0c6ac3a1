import { globSync, readFileSync, rmSync } from "node:fs";
import { buildSync } from "esbuild";

type Targets = Record<string, string | Record<string, string>>;

/**
 * Replaces a package's compiled modules by a few shared chunks, since Node spends more time on finding and linking
 * a hundred small files than on running them. Dependencies stay outside, and what is imported late still loads late.
 */
export function bundle(folder: string): void {
  const { exports, imports }: { exports: Targets; imports?: Targets } = JSON.parse(
    readFileSync(`${folder}/package.json`, "utf8"),
  );
  const targets = Object.values({ ...exports, ...imports }).filter((target) => typeof target === "object");
  for (const file of globSync(`${folder}/dist/**/*.js`)) rmSync(file);
  buildSync({
    entryPoints: targets.map((target) => `${folder}/${target["@downcity/source"]}`),
    outbase: `${folder}/src`,
    outdir: `${folder}/dist`,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    packages: "external",
    format: "esm",
    platform: "node",
    target: "node24",
    sourcemap: true,
    sourcesContent: false,
  });
}
