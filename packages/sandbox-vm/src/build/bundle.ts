import { join } from "node:path";
import { build } from "esbuild";
import type { Program } from "../wire/child.ts";
import { just_bash_fixes } from "./just-bash-fixes.ts";

const PACKAGE_ROOT = join(import.meta.dirname, "../..");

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
    plugins: [just_bash_fixes],
    logLevel: "silent",
  });
  const inputs = Object.keys(metafile.inputs).map((input) => join(PACKAGE_ROOT, input));
  return { code: outputFiles[0]?.text ?? "", inputs };
}
