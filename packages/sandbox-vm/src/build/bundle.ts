import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { applyPatch } from "diff";
import { build, type Plugin, transform } from "esbuild";
import type { Program } from "../wire/child.ts";

const PACKAGE_ROOT = join(import.meta.dirname, "../..");
const PATCH = join(PACKAGE_ROOT, "src/build/just-bash.patch");

const patch_just_bash: Plugin = {
  name: "patch-just-bash",
  setup({ onLoad }) {
    onLoad({ filter: /just-bash[\\/]dist[\\/]bundle[\\/]browser\.js$/ }, async ({ path }) => {
      const formatted = await transform(await readFile(path));
      const contents = applyPatch(formatted.code, await readFile(PATCH, "utf8"));
      if (!contents) throw new Error(`${PATCH} no longer applies. Its first lines say how to renew it.`);
      return { contents };
    });
  },
};

/** A guest program as one script, and the files that went into it. Needs the development dependencies. */
export async function bundle_guest(program: Program): Promise<{ code: string; inputs: string[] }> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: PACKAGE_ROOT,
    entryPoints: [`src/guest/${program}/main.ts`],
    bundle: true,
    write: false,
    metafile: true,
    format: "iife",
    platform: "browser",
    conditions: ["@downcity/source"],
    // Class names show in error messages.
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: "eof",
    define: { global: "globalThis" },
    alias: {
      "node:zlib": "./src/guest/shell/zlib.ts",
      // Only html-to-markdown uses it, which needs a DOM and is left out.
      turndown: "./src/guest/shell/no-turndown.ts",
    },
    plugins: [patch_just_bash],
    logLevel: "silent",
  });
  const inputs = Object.keys(metafile.inputs).map((input) => join(PACKAGE_ROOT, input));
  return { code: outputFiles[0]?.text ?? "", inputs };
}
