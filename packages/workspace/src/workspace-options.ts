import { join, resolve } from "node:path";
import type { EnvChanges } from "./env/environment.ts";
import type { WorkspaceLimits } from "./files/limits.ts";
import { canonical, is_within, peek } from "./files/paths.ts";
import { check_options, invalid_option, type OptionRule } from "./option-rules.ts";
import { DowncityError } from "./protocol/errors.ts";
import type { WorkspaceStorageProvider } from "./protocol/storage.ts";
import type { Shell } from "./shell/shell.ts";
import { LocalStorage } from "./storage/local.ts";

export interface WorkspaceOptions {
  /** Names this project in private storage. */
  id: string;
  /** An existing folder. A relative path starts at the working folder. */
  path: string;
  /** Overrides `.env`. What is given here reaches the Shell even if it is a secret. */
  env?: EnvChanges;
  /** False skips `<path>/.env`. A path, from the root, names another file. */
  env_file?: boolean | string;
  /** Left out, there are no shell tools. */
  shell?: Shell;
  /** Defaults to a `LocalStorage`. */
  storage?: WorkspaceStorageProvider;
  /** Names and values to withhold from the Shell and to redact, besides the keys of model providers. */
  secrets?: Readonly<Record<string, string>>;
  /** Files or folders, from the root, that tools and commands may read but not change. */
  read_only_paths?: readonly string[];
  limits?: Partial<WorkspaceLimits>;
}

const TEXT: OptionRule = { expected: "text that is not empty", accepts: (it) => typeof it === "string" && it !== "" };
const CHECKED_APART: OptionRule = { expected: "an object", accepts: () => true };

/** `env` and `secrets` are checked apart, because a message from these rules would show their values. */
const RULES: Record<keyof WorkspaceOptions, OptionRule> = {
  id: TEXT,
  path: TEXT,
  env: CHECKED_APART,
  secrets: CHECKED_APART,
  limits: CHECKED_APART,
  env_file: { expected: "true, false or a path", accepts: (it) => typeof it === "boolean" || TEXT.accepts(it) },
  read_only_paths: { expected: "a list of paths", accepts: (it) => Array.isArray(it) && it.every(TEXT.accepts) },
  // A Sandbox has an `open` too, and is the likely mistake.
  shell: {
    expected: "a `new Shell({ sandbox })`",
    accepts: (it) => "open" in Object(it) && !("api_version" in Object(it)),
  },
  storage: { expected: "a provider, such as `new LocalStorage()`", accepts: (it) => "scope" in Object(it) },
};

export function check_workspace_options(options: WorkspaceOptions): void {
  check_options("Workspace", options, RULES);
  const { id, path, secrets = {} } = options;
  if (id === undefined) throw invalid_option("Workspace", "id", TEXT.expected, id);
  if (path === undefined) throw invalid_option("Workspace", "path", TEXT.expected, path);
  if (!secrets || typeof secrets !== "object" || Object.values(secrets).some((it) => typeof it !== "string")) {
    throw new DowncityError(
      "INVALID_OPTION",
      'The option "secrets" of Workspace must be an object of names and text values.',
    );
  }
}

/** The default folder is private even when this Workspace stores elsewhere: other hosts may be using it. */
export function private_folders_of(storage: WorkspaceStorageProvider): string[] {
  const folders = [storage, new LocalStorage(), new LocalStorage({ root: "~/.downcity" })].map((it) => it.local_root);
  return [...new Set(folders.flatMap((folder) => (folder ? [canonical(resolve(folder))] : [])))];
}

export function env_file_of(root: string, option: boolean | string, private_folders: string[]): string | undefined {
  if (option === false) return undefined;
  const file = canonical(resolve(root, option === true ? ".env" : option));
  const exists = peek(file)?.isFile();
  if (option !== true && !exists) throw invalid_option("Workspace", "env_file", "an existing file", option);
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
