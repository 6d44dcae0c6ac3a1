import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { find_unbundled } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Program } from "../wire/child.ts";

/** Whether this package runs from src/, as it does under the `@downcity/source` condition. */
export const FROM_SOURCE = import.meta.url?.endsWith(".ts");

const loaded = new Map<Program, string>();

/** A file of this package as it is installed, also when this module has gone into an application's bundle. */
export function own_file(path: string): string {
  const owner = "@downcity/sandbox-vm";
  if (process.versions.pnp) {
    const remedy = "Put `nodeLinker: node-modules` in .yarnrc.yml and install again.";
    throw new DowncityError("SANDBOX_UNAVAILABLE", `${owner} does not run under Plug'n'Play. ${remedy}`);
  }
  const manifest = { specifier: `${owner}/package.json`, owner, purpose: "Running an isolate" };
  return join(dirname(find_unbundled(manifest, import.meta.url)), path);
}

/** A guest program as one script. From source it is bundled here, so that it is never stale. */
export async function program_code(program: Program): Promise<string> {
  const code = loaded.get(program) ?? (await (FROM_SOURCE ? bundle(program) : read(program)));
  loaded.set(program, code);
  return code;
}

async function bundle(program: Program): Promise<string> {
  // By a path that an application's bundler cannot follow.
  const url = pathToFileURL(own_file("src/build/bundle.ts")).href;
  const { bundle_guest }: typeof import("../build/bundle.ts") = await import(/* webpackIgnore: true */ url);
  return (await bundle_guest(program)).code;
}

function read(program: Program): Promise<string> {
  return readFile(own_file(`dist/bundles/${program}.js`), "utf8").catch((cause) => {
    const message = "@downcity/sandbox-vm lacks its bundled guest code. Run `npm run build` in the checkout.";
    throw new DowncityError("SANDBOX_UNAVAILABLE", message, { cause });
  });
}
