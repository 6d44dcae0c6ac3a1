import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import type { Host } from "@downcity/agent/config";
import { DowncityError } from "@downcity/workspace/protocol";
import { type Flags, type OpenOptions, open_host } from "./open.ts";

export const VERSION: string = createRequire(import.meta.url)("downcity/package.json").version;

export interface ProtocolFlags extends Flags {
  cwd?: string;
  maxMessageBytes: number;
}

/** One agent, for a program that talks on stdin and stdout, where nobody can be asked to trust a config. */
export function open_for_protocol(flags: ProtocolFlags, options: OpenOptions = {}): Promise<Host> {
  if (flags.cwd !== undefined && !existsSync(flags.cwd)) {
    throw new DowncityError("INVALID_ARGUMENT", `--cwd must be the project's folder, and there is no ${flags.cwd}.`);
  }
  return open_host(flags, { agent: flags.agent ?? true, cwd: flags.cwd, interactive: false, ...options });
}
