import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { read_env_file } from "./env/env-file.ts";
import { type EnvChanges, Environment, without_secrets } from "./env/environment.ts";
import { invalid_option } from "./files/errors.ts";
import { Guard } from "./files/guard.ts";
import { limits_from, type WorkspaceLimits } from "./files/limits.ts";
import { local_files } from "./files/local-files.ts";
import { canonical, is_within, peek } from "./files/paths.ts";
import { has_moved, locate } from "./files/place.ts";
import { Policy } from "./policy/policy.ts";
import { DowncityError } from "./protocol/errors.ts";
import type { PathPolicy, PosixFiles } from "./protocol/files.ts";
import type { WorkspaceStorageProvider } from "./protocol/storage.ts";
import type { Env } from "./protocol/tool.ts";
import type { OpenOptions, OpenWorkspace, ProjectPlace, WorkspaceLike } from "./protocol/workspace.ts";
import type { Shell } from "./shell/shell.ts";
import { LocalStorage } from "./storage/local.ts";
import { file_tools } from "./tools/index.ts";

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

const OPTIONS = ["id", "path", "env", "env_file", "shell", "storage", "secrets", "read_only_paths", "limits"];

/** A project folder on this machine, with its file tools, environment, Shell and storage. */
export class Workspace implements WorkspaceLike {
  readonly id: string;
  /** Absolute, with no symlink in it. */
  readonly path: string;
  readonly storage: WorkspaceStorageProvider;
  readonly shell: Shell | undefined;
  #files: PosixFiles;
  #guard: Guard;
  #environment: Environment;

  constructor(options: WorkspaceOptions) {
    check_options(options);
    const root = canonical(resolve(options.path));
    if (!peek(root)?.isDirectory()) throw invalid_option("path", "an existing folder", options.path);
    this.id = options.id;
    this.path = root;
    this.shell = options.shell;
    this.storage = options.storage ?? new LocalStorage();

    const private_folders = private_folders_of(this.storage);
    if (private_folders.includes(root)) throw invalid_option("path", "a folder other than private storage", root);
    const env_file = env_file_of(root, options.env_file ?? true, private_folders);
    const policy = new Policy({
      root,
      private_folders,
      env_file,
      secrets: options.secrets ?? {},
      read_only_paths: (options.read_only_paths ?? []).map((path) => resolve(root, path)),
    });
    this.#guard = new Guard(root, policy, limits_from(options.limits));
    this.#files = local_files(this.#guard);
    const variables = env_file ? read_env_file(env_file) : {};
    this.#environment = new Environment(without_secrets(variables, policy.secrets), options.env);
  }

  get files(): PosixFiles {
    return this.#files;
  }

  /** A frozen snapshot. The variables of `.env` are those it held when this Workspace was made. */
  get_env(): Env {
    return this.#environment.get();
  }

  /** Replaces every variable, those from `.env` included. */
  set_env(all: EnvChanges): void {
    this.#environment.set(all);
  }

  /** Null deletes a variable. */
  patch_env(some: EnvChanges): void {
    this.#environment.patch(some);
  }

  get_secrets(): readonly string[] {
    return this.#guard.policy.secrets.values();
  }

  /** What must be kept from commands right now. The same object until something changes. */
  policy(): PathPolicy {
    return this.#guard.policy.current();
  }

  async locate(): Promise<ProjectPlace> {
    return locate(this.path, this.#guard.policy.repository());
  }

  async moved_from(place: ProjectPlace): Promise<boolean> {
    return has_moved(place, await this.locate());
  }

  /** Changes to the sibling's environment are its own, and lie over this one's. */
  sibling(): Workspace {
    const { id, path, shell, storage } = this;
    const sibling = new Workspace({ id, path, shell, storage, env_file: false });
    sibling.#guard = this.#guard;
    sibling.#files = this.#files;
    sibling.#environment = new Environment(() => this.get_env());
    return sibling;
  }

  async open({ scope }: OpenOptions): Promise<OpenWorkspace> {
    const shell = await this.shell?.open({
      workspace_path: this.path,
      scope,
      files: this.#files,
      policy: () => this.policy(),
      get_env: () => this.get_env(),
    });
    return {
      tools: { ...file_tools(this.#guard), ...shell?.tools },
      ...(shell && { shell: shell.shell }),
      close: async () => shell?.close(),
    };
  }
}

function check_options(options: WorkspaceOptions): void {
  const { id, path, env_file = true, shell, storage, secrets = {}, read_only_paths = [] } = options ?? {};
  if (typeof id !== "string" || id === "") throw invalid_option("id", "text that is not empty", id);
  if (typeof path !== "string" || path === "") throw invalid_option("path", "the path of a folder", path);
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown) {
    throw new DowncityError("INVALID_OPTION", `A Workspace has no option "${unknown}". It has ${OPTIONS.join(", ")}.`);
  }
  if (typeof env_file !== "boolean" && typeof env_file !== "string") {
    throw invalid_option("env_file", "true, false or a path", env_file);
  }
  // A Sandbox has an `open` too, and is the likely mistake.
  if (shell !== undefined && (typeof shell?.open !== "function" || "api_version" in shell)) {
    throw invalid_option("shell", "a `new Shell({ sandbox })`", shell);
  }
  if (storage !== undefined && typeof storage?.scope !== "function") {
    throw invalid_option("storage", "a storage provider, such as `new LocalStorage()`", storage);
  }
  if (!Array.isArray(read_only_paths) || read_only_paths.some((it) => typeof it !== "string")) {
    throw invalid_option("read_only_paths", "a list of paths", read_only_paths);
  }
  if (secrets?.constructor !== Object || Object.values(secrets).some((it) => typeof it !== "string")) {
    throw new DowncityError("INVALID_OPTION", 'Workspace option "secrets" must be an object of names and text values.');
  }
}

/** The default folder is private even when this Workspace stores elsewhere: other hosts may be using it. */
function private_folders_of(storage: WorkspaceStorageProvider): string[] {
  const folders = [storage.local_root, process.env.DOWNCITY_HOME, join(homedir(), ".downcity")];
  return [...new Set(folders.flatMap((folder) => (folder ? [canonical(resolve(folder))] : [])))];
}

function env_file_of(root: string, option: boolean | string, private_folders: string[]): string | undefined {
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
