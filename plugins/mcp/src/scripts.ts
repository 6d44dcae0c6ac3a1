import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ServerOptions } from "./options.ts";

const SCRIPT = /\.([cm]?[jt]s|py|rb|sh|jar)$/;

/** The files that a stdio server's command line runs. They run outside the sandbox, so the model must not edit them. */
export function scripts_of({ command, args, cwd }: ServerOptions, workspace_path: string): string[] {
  if (command === undefined) return [];
  const named = [...(/[/\\]/.test(command) ? [command] : []), ...args.filter((arg) => SCRIPT.test(arg))];
  return named.map((file) => resolve(workspace_path, cwd, file)).filter((path) => existsSync(path));
}
