import { globSync, readFileSync, rmSync } from "node:fs";
import { resolve, sep } from "node:path";
import { build, type Plugin } from "esbuild";
import { libraries_of, write_notices } from "./licenses.ts";

/** A library's name, and the folders of the package in which imports of it are replaced by its code. */
export type Inlined = Record<string, string[]>;

type Targets = Record<string, string | Record<string, string>>;

/**
 * Replaces a package's compiled modules by a few shared chunks, since Node spends more time on finding and linking
 * a hundred small files than on running them. What is imported late still loads late. Dependencies stay outside,
 * but for the `inlined` ones, whose objects must therefore never be handed to other packages.
 */
export async function bundle(folder: string, inlined: Inlined): Promise<void> {
  const { exports, imports }: { exports: Targets; imports?: Targets } = JSON.parse(
    readFileSync(`${folder}/package.json`, "utf8"),
  );
  const targets = Object.values({ ...exports, ...imports }).filter((target) => typeof target === "object");
  for (const file of globSync(`${folder}/dist/**/*.js`)) rmSync(file);
  const { metafile } = await build({
    entryPoints: targets.map((target) => `${folder}/${target["@downcity/source"]}`),
    outbase: `${folder}/src`,
    outdir: `${folder}/dist`,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    plugins: [keep_outside(folder, inlined)],
    metafile: true,
    format: "esm",
    platform: "node",
    target: "node24",
    sourcemap: true,
    sourcesContent: false,
  });
  write_notices(`${folder}/dist`, libraries_of(Object.keys(metafile.inputs)));
}

function keep_outside(folder: string, inlined: Inlined): Plugin {
  const is_under = (inner: string, path: string) => path.startsWith(resolve(folder, inner) + sep);
  return {
    name: "keep-outside",
    setup: ({ onResolve }) =>
      onResolve({ filter: /^[^.]/ }, ({ path, importer, kind }) => {
        if (kind === "entry-point" || !is_under("src", importer)) return undefined;
        const within = inlined[path.split("/")[0] ?? ""];
        return within?.some((inner) => is_under(inner, importer)) ? undefined : { path, external: true };
      }),
  };
}
