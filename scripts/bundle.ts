import { globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { build } from "esbuild";

const SOURCE = "@downcity/source";

type Targets = Record<string, string | Record<string, string>>;

interface Manifest {
  exports: Targets;
  imports?: Targets;
  devDependencies?: Record<string, string>;
}

const read_manifest = (folder: string): Manifest => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));

/**
 * Replaces a package's compiled modules by a few shared chunks, since Node spends more time on finding and linking a
 * hundred small files than on running them. What is imported late still loads late. Dependencies stay outside. Our private
 * packages, which it names in `devDependencies`, are taken in with their types.
 */
export async function bundle(folder: string): Promise<void> {
  const { exports, imports, devDependencies = {} } = read_manifest(folder);
  const targets = Object.values({ ...exports, ...imports }).filter((target) => typeof target === "object");
  const parts = Object.keys(devDependencies).flatMap((name) => /^@downcity\/(.+)/.exec(name)?.[1] ?? []);
  const is_part = (specifier: string) => parts.some((part) => `${specifier}/`.startsWith(`@downcity/${part}/`));
  for (const file of globSync(`${folder}/dist/**/*.js`)) rmSync(file);
  await build({
    entryPoints: targets.map((target) => `${folder}/${target[SOURCE]}`),
    outbase: `${folder}/src`,
    outdir: `${folder}/dist`,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    conditions: [SOURCE],
    plugins: [
      {
        name: "keep-outside",
        setup: ({ onResolve }) =>
          onResolve({ filter: /^[^.]/ }, ({ path, kind }) =>
            kind === "entry-point" || is_part(path) ? undefined : { path, external: true },
          ),
      },
    ],
    format: "esm",
    platform: "node",
    target: "node24",
    // Other runtimes, and the bundlers of our users, may lack it.
    supported: { using: false },
    sourcemap: true,
    sourcesContent: parts.length > 0,
  });
  if (parts.length === 0) return;
  take_in_types(`${folder}/dist`, parts);
  // The source maps hold the parts' source. Their names on the public registry are not ours, so none is left there.
  for (const file of globSync(`${folder}/dist/**/*.js.map`)) {
    const text = readFileSync(file, "utf8");
    writeFileSync(file, text.replace(new RegExp(`@downcity/(${parts.join("|")})\\b`, "g"), "#$1"));
  }
}

/** Copies the parts' declarations to `dist/types/<part>/`, and has every import of a part lead there. */
function take_in_types(dist: string, parts: string[]): void {
  for (const file of globSync(`${dist}/**/*.d.ts.map`)) rmSync(file);
  const copies = new Map(globSync(`${dist}/**/*.d.ts`).map((file) => [file, file]));
  const entries = new Map<string, string>();
  for (const part of parts) {
    const copy_of = (file: string) => join(dist, "types", part, relative(`packages/${part}/dist`, file));
    for (const file of globSync(`packages/${part}/dist/**/*.d.ts`)) copies.set(file, copy_of(file));
    for (const [subpath, target] of Object.entries(read_manifest(`packages/${part}`).exports)) {
      entries.set(`@downcity/${part}${subpath.slice(1)}`, copy_of(`packages/${part}/${Object(target).default}`));
    }
  }
  for (const [file, copy] of copies) {
    const text = readFileSync(file, "utf8")
      .replace(/^\/\/# sourceMappingURL=.*/m, "")
      .replace(/"(@downcity\/[^"]+)"/g, (quoted, specifier: string) => {
        const entry = entries.get(specifier);
        return entry ? `"./${relative(dirname(copy), entry)}"` : quoted;
      });
    mkdirSync(dirname(copy), { recursive: true });
    writeFileSync(copy, text);
  }
}
