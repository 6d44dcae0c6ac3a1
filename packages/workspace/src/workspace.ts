import { resolve } from "node:path";
import { check_options, invalid_option } from "./checks/options.ts";
import { read_env_file } from "./env/env-file.ts";
import { type EnvChanges, Environment, without_secrets } from "./env/environment.ts";
import { Guard } from "./files/guard.ts";
import { limits_from } from "./files/limits.ts";
import { local_files } from "./files/local-files.ts";
import { local_folders } from "./files/local-folders.ts";
import { canonical, peek } from "./files/paths.ts";
import { has_left, has_moved, locate } from "./files/place.ts";
import { Policy } from "./policy/policy.ts";
import type { PathPolicy, PosixFiles } from "./protocol/files.ts";
import type { WorkspaceStorageProvider } from "./protocol/storage.ts";
import type { Env } from "./protocol/tool.ts";
import type { OpenOptions, OpenWorkspace, ProjectPlace, WorkspaceLike } from "./protocol/workspace.ts";
import type { ListedSession } from "./shell/sessions.ts";
import type { OpenShell, Shell } from "./shell/shell.ts";
import { LocalStorage } from "./storage/local.ts";
import { file_tools } from "./tools/index.ts";
import { env_file_of, private_folders_of, WORKSPACE_RULES, type WorkspaceOptions } from "./workspace-options.ts";

/** A project folder on this machine, with its file tools, environment, Shell and storage. */
export class Workspace implements WorkspaceLike {
  readonly id: string;
  /** Absolute, with no symlink in it. */
  readonly path: string;
  /** Where its sessions and logs go. */
  readonly storage: WorkspaceStorageProvider;
  readonly shell: Shell | undefined;
  readonly #tools: WorkspaceOptions["tools"];
  readonly #open_shells = new Set<OpenShell>();
  #guard: Guard;
  #environment: Environment;

  constructor(options: WorkspaceOptions) {
    check_options("Workspace", options, WORKSPACE_RULES);
    const root = canonical(resolve(options.path));
    if (!peek(root)?.isDirectory()) throw invalid_option("path", "an existing folder", options.path);
    this.id = options.id;
    this.path = root;
    this.shell = options.shell;
    this.storage = options.storage ?? new LocalStorage();
    this.#tools = options.tools && [...options.tools];
    if (!this.shell && this.#tools?.some((name) => name.startsWith("shell_")))
      throw invalid_option("tools", "without shell tools, unless the Workspace has a `shell`", options.tools);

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
    const variables = env_file ? read_env_file(env_file) : {};
    this.#environment = new Environment(without_secrets(variables, policy.secrets), options.env);
  }

  /** The project's files, behind the same guards as the file tools. */
  get files(): PosixFiles {
    return local_files(this.#guard);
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

  /**
   * The values that are masked. One that is added while the host runs is masked from the next tool call on, and one
   * that is removed stays masked. A call whose input held a secret is stored with a mask, and still runs with the
   * secret after a restart.
   */
  get_secrets(): readonly string[] {
    const { secrets } = this.#guard.policy;
    secrets.consider_env(this.get_env());
    return secrets.values();
  }

  name_secret(value: string): string | undefined {
    return this.#guard.policy.secrets.name_of(value);
  }

  /** Adds to `read_only_paths`, for this instance and its siblings. */
  protect(path: string): void {
    this.#guard.policy.protect(resolve(this.path, path));
  }

  names_of(path: string): string[] {
    return this.#guard.names_of(path);
  }

  /** What must be kept from commands right now. The same object until something changes. */
  policy(): PathPolicy {
    return this.#guard.policy.current();
  }

  /** Where the project is now, with a fingerprint that recognises it after a move. */
  async locate(): Promise<ProjectPlace> {
    return locate(this.path, this.#guard.policy.repository());
  }

  async moved_from(place: ProjectPlace): Promise<boolean> {
    return has_moved(place, await this.locate());
  }

  /** Whether the project that was at `place` is no longer at that path. */
  async has_left(place: ProjectPlace): Promise<boolean> {
    return has_left(place, await this.locate(), this.#guard.policy.repository());
  }

  /** The commands that `shell_session` has started in this instance, and that still run. */
  shell_sessions(): ListedSession[] {
    return [...this.#open_shells].flatMap((shell) => shell.running());
  }

  /**
   * An instance for a second Agent, with the same id, folder and protections, and its own shell processes. Its
   * environment follows this one's, and changes made to it affect only the sibling.
   */
  sibling(): Workspace {
    const { id, path, shell, storage } = this;
    const sibling = new Workspace({ id, path, shell, storage, tools: this.#tools, env_file: false });
    sibling.#guard = this.#guard;
    sibling.#environment = new Environment(() => this.get_env());
    return sibling;
  }

  async open({ scope }: OpenOptions): Promise<OpenWorkspace> {
    const shell = await this.shell?.open({
      workspace_path: this.path,
      scope,
      files: this.files,
      policy: () => this.policy(),
      get_env: () => this.get_env(),
    });
    const folders = local_folders(scope);
    const open_shells = this.#open_shells;
    if (shell) open_shells.add(shell);
    const tools = Object.entries({ ...file_tools(this.#guard, shell?.temp_folder), ...shell?.tools });
    const chosen: readonly string[] | undefined = this.#tools;
    return {
      tools: Object.fromEntries(tools.filter(([name]) => chosen?.includes(name) ?? true)),
      ...(shell && { shell: shell.shell, warm_up: shell.warm_up }),
      local_folder: folders.get,
      async close() {
        if (shell) open_shells.delete(shell);
        try {
          await shell?.close();
        } finally {
          folders.remove();
        }
      },
    };
  }
}
