import { join, resolve } from "node:path";
import { invalid_option, is_object, type OptionRule, PATHS, TEXT } from "./checks/options.ts";
import type { EnvChanges } from "./env/environment.ts";
import type { WorkspaceLimits } from "./files/limits.ts";
import { canonical, is_within, peek } from "./files/paths.ts";
import { DowncityError } from "./protocol/errors.ts";
import type { WorkspaceStorageProvider } from "./protocol/storage.ts";
import type { BuiltInTools } from "./protocol/tool-inputs.ts";
import type { Shell } from "./shell/shell.ts";
import { LocalStorage } from "./storage/local.ts";

const TOOLS: (keyof BuiltInTools)[] = ["read", "write", "edit", "grep", "find", "shell_exec", "shell_session"];

export interface WorkspaceOptions {
  /** Names this project in private storage. */
  id: string;
  /** An existing folder. A relative path starts at the working folder. */
  path: string;
  /** Variables that override `.env`. Commands get them even if they are secrets. */
  env?: EnvChanges;
  /**
   * `false` skips `<path>/.env`, which stays hidden if it holds a secret of the host's. A path, relative to the
   * project, names another file. The file may be UTF-8 or UTF-16, with CRLF, `export`, quotes, comments and multi-line
   * values. Default: true.
   */
  env_file?: boolean | string;
  /** Runs commands in a sandbox. Without it there are no shell tools. */
  shell?: Shell;
  /** The built-in tools to offer, by default all. Plugins keep their `files` and `shell` whatever it says. */
  tools?: readonly (keyof BuiltInTools)[];
  /** Where sessions and logs go. Default: `new LocalStorage()`. */
  storage?: WorkspaceStorageProvider;
  /** Names and values to mask and to keep from commands, besides the keys of model providers. */
  secrets?: Readonly<Record<string, string>>;
  /** Files or folders, relative to the project, that tools and commands may read but not change. */
  read_only_paths?: readonly string[];
  /** Sizes and timeouts of the file tools. */
  limits?: Partial<WorkspaceLimits>;
}

const OBJECT: OptionRule = { expected: "an object", accepts: is_object, secret: true };

export const WORKSPACE_RULES: Record<keyof WorkspaceOptions, OptionRule> = {
  id: { ...TEXT, required: true },
  path: { ...TEXT, required: true },
  env: OBJECT,
  secrets: {
    expected: "an object of names and text values",
    accepts: (it) => is_object(it) && Object.values(it).every((value) => typeof value === "string"),
    secret: true,
  },
  limits: OBJECT,
  env_file: { expected: "true, false or a path", accepts: (it) => typeof it === "boolean" || TEXT.accepts(it) },
  read_only_paths: PATHS,
  // A Sandbox has an `open` too, and is the likely mistake.
  shell: {
    expected: "a `new Shell({ sandbox })`",
    accepts: (it) => "open" in Object(it) && !("api_version" in Object(it)),
  },
  tools: {
    expected: `a list of some of ${TOOLS.join(", ")}`,
    accepts: (it) => Array.isArray(it) && it.every((name) => TOOLS.includes(name)),
  },
  storage: { expected: "a provider, such as `new LocalStorage()`", accepts: (it) => "scope" in Object(it) },
};

/** The default folder is private even when this Workspace stores elsewhere: other hosts may be using it. */
export function private_folders_of(storage: WorkspaceStorageProvider): string[] {
  const folders = [storage, new LocalStorage(), new LocalStorage({ root: "~/.downcity" })].map((it) => it.local_root);
  return [...new Set(folders.flatMap((folder) => (folder ? [canonical(resolve(folder))] : [])))];
}

export function env_file_of(root: string, option: boolean | string, private_folders: string[]): string | undefined {
  if (option === false) return undefined;
  const file = canonical(resolve(root, option === true ? ".env" : option));
  const exists = peek(file)?.isFile();
  if (option !== true && !exists) throw invalid_option("env_file", "an existing file", option);
  // A command, or a cloned repository, could link .env to any file of the user's and be handed its contents.
  const is_private = private_folders.some((folder) => is_within(root, folder) && is_within(folder, file));
  if (option === true && exists && (is_private || !is_within(root, file))) {
    throw new DowncityError(
      "PATH_OUTSIDE_WORKSPACE",
      `${join(root, ".env")} is a link to ${file}, outside the Workspace. If you made the link, set env_file to that path; otherwise remove it.`,
    );
  }
  return file;
}
