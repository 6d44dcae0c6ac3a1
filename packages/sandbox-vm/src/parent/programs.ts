import { readFile } from "node:fs/promises";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Program } from "../wire/child.ts";

/** Whether this package runs from src/, as it does under the `@downcity/source` condition. */
export const FROM_SOURCE = import.meta.url.endsWith(".ts");
const BUNDLES = new URL("../../dist/bundles/", import.meta.url);

const loaded = new Map<Program, string>();

/** A guest program as one script. From source it is bundled here, so that it is never stale. */
export async function program_code(program: Program): Promise<string> {
  const code = loaded.get(program) ?? (await (FROM_SOURCE ? bundle(program) : read(program)));
  loaded.set(program, code);
  return code;
}

async function bundle(program: Program): Promise<string> {
  const { bundle_guest } = await import("../build/bundle.ts");
  return (await bundle_guest(program)).code;
}

function read(program: Program): Promise<string> {
  return readFile(new URL(`${program}.js`, BUNDLES), "utf8").catch((cause) => {
    const message = "@downcity/sandbox-vm lacks its bundled guest code. Run `npm run build` in the checkout.";
    throw new DowncityError("SANDBOX_UNAVAILABLE", message, { cause });
  });
}
