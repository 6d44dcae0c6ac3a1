import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ServerOptions } from "./options.ts";

/**
 * The folders that a server is told to work in: by default the project, for a server on this machine.
 *
 * Servers such as server-filesystem let roots replace the folders on their command line. A server that was given
 * folders there is therefore told of none, or it would trade the user's choice for the whole project.
 */
export function roots_of(config: ServerOptions, workspace_path: string): { uri: string; name: string }[] {
  const is_folder = (arg: string) =>
    arg.startsWith("~") || existsSync(`${resolve(workspace_path, config.cwd ?? ".", arg)}/.`);
  const roots = config.roots ?? (config.url || config.args.some(is_folder) ? [] : ["."]);
  return roots
    .map((root) => resolve(workspace_path, root))
    .map((path) => ({ uri: pathToFileURL(path).href, name: basename(path) }));
}
