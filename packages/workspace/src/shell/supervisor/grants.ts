import { dirname, resolve } from "node:path";
import { PATHS } from "../../checks/options.ts";
import { user_home } from "../../files/home.ts";
import { is_within, real_path_of } from "../../files/paths.ts";
import { DowncityError } from "../../protocol/errors.ts";
import type { SandboxContext } from "../../protocol/sandbox.ts";
import { passes_through } from "./paths.ts";

export interface GrantOptions {
  /**
   * Further files and folders that commands can read. A path is absolute, under `~/`, or relative to the project. It
   * must exist, and appears at its real path, with links resolved.
   */
  read_paths?: readonly string[];
  /** Further files and folders that commands can read and write. */
  write_paths?: readonly string[];
}

/** Canonical paths. */
export interface Grants {
  readonly read: readonly string[];
  readonly write: readonly string[];
}

/** Give these to `check_options` to accept `read_paths` and `write_paths`. */
export const GRANT_RULES = { read_paths: PATHS, write_paths: PATHS };

/** Every folder that commands can write on the host. */
export function writable_roots(context: SandboxContext, grants: Grants): string[] {
  return [context.workspace_path, context.home_path, ...context.policy().git_folders, ...grants.write];
}

/** Checks and resolves `read_paths` and `write_paths`. `name` is what errors call the option. */
export function resolve_grants(context: SandboxContext, options: GrantOptions, name?: string): Grants {
  const { workspace_path } = context;
  const locate = (path: string) => resolve(workspace_path, path.replace(/^~(?=\/|$)/, user_home));
  const writable = [workspace_path, ...(options.write_paths ?? []).flatMap((path) => real_path_of(locate(path)) ?? [])];
  const resolve_all = (option: keyof GrantOptions) =>
    (options[option] ?? []).map((given) => {
      const refuse = (problem: string) =>
        new DowncityError("INVALID_OPTION", `\`${name ?? option}\` names "${given}", which ${problem}`);
      const path = locate(given);
      const real = real_path_of(path);
      if (real === undefined) throw refuse(`does not exist (${path}). Create it, or take it off the list.`);
      if (real === "/") throw refuse("is the whole machine. Name the folders that commands need.");
      if (is_within("/proc", real)) throw refuse("leads to every file of the host. Take it off the list.");
      if (real !== path && passes_through(writable, dirname(path))) {
        throw refuse(`is reached through a link that commands could point anywhere. Name ${real} instead.`);
      }
      // A Group's project lies in private storage, and is open all the same.
      const is_open = (hidden: string) => is_within(hidden, workspace_path) && is_within(workspace_path, real);
      if (context.policy().hidden.some((hidden) => is_within(hidden, real) && !is_open(hidden))) {
        throw refuse("is private storage or holds a secret. Take it off the list.");
      }
      return real;
    });
  return { read: resolve_all("read_paths"), write: resolve_all("write_paths") };
}
