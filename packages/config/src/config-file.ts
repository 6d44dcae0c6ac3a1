import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { is_within } from "@downcity/workspace";
import type { Awaitable } from "@downcity/workspace/protocol";
import { EntryModules } from "./code/entry-modules.ts";
import { CodeLoader } from "./code/loader.ts";
import { sdk_path } from "./code/locate.ts";
import type { ModuleGraph } from "./code/module-graph.ts";
import { HostCode } from "./code/packages.ts";
import { type Defaults, defaults_path, read_defaults, with_defaults } from "./file/defaults.ts";
import { at_key } from "./file/errors.ts";
import { find_project } from "./file/project.ts";
import { type Settings, validate_config } from "./file/schema.ts";
import { find_config, parse_data, read_source, require_config } from "./file/source.ts";
import type { Config } from "./file/types.ts";
import { type McpJson, read_mcp_json } from "./mcp-json/file.ts";
import { default_export } from "./parts/make.ts";
import { sandbox_package } from "./parts/names.ts";
import { agent_may_have_written, record_run } from "./trust/runs.ts";
import { type OnTrust, Trust } from "./trust/trust.ts";

/** How a config is found, trusted and overridden. */
export interface ConfigOptions {
  /** Where the search for the nearest config starts. Default: the working folder. */
  cwd?: string;
  /** The `import.meta.url` of the program whose packages stand in for those that the project lacks. */
  resolve_from?: string;
  /** Turns trust on. It is asked about code that the user has not trusted yet, and `true` is recorded in `DOWNCITY_HOME`. */
  on_trust?: OnTrust;
  /** What `DOWNCITY_TRUST=1` sets. `on_trust` is then asked only if an Agent may have written some of the code. */
  assume_trust?: boolean;
  /** Replaces every agent's model: `<provider>/<model id>`, a module, or a name among the agent's `models`. */
  model?: string;
  /** Replaces the config's sandbox. */
  sandbox?: string;
  /**
   * Merges in the user's `config.yaml` and `AGENTS.md` from `DOWNCITY_HOME`, as the command does. That `config.yaml` cannot
   * have `groups`, `workspace.path` or `workspace.id`, and its names and paths start from its own folder. What it loads
   * needs no trust, except a package from outside that folder and a file that changed while an Agent could write it.
   *
   * The project's config wins. Tables are merged key by key, and instructions are joined. A list, a model, a sandbox or a
   * storage provider is replaced whole. An Agent gets the plugins of both files, and a package that both name is loaded
   * once with its options merged. A plugin that one file names replaces the plugin of that name in the other's preset,
   * unless it is isolated.
   */
  user_defaults?: boolean;
  /** Makes a config for a project that has none, in place of `CONFIG_NOT_FOUND`. The user's defaults override it. */
  fallback?(project: ProjectNeeds): Awaitable<Config>;
  /** The largest config file that is read. Default: 1,000,000. */
  max_config_bytes?: number;
}

/** What `fallback` is told. */
export interface ProjectNeeds {
  /** The nearest git repository, or else the working folder. */
  path: string;
  /** False if the user's defaults or the `sandbox` option name one. */
  needs_sandbox: boolean;
}

/** A config that may now be run. `settings` is absent for a script, and where there is no config. */
export interface TrustedConfig {
  graph: ModuleGraph;
  settings: Settings | undefined;
  defaults: Defaults | undefined;
  mcp_json: McpJson | undefined;
}

/** The nearest config: reads it, has it trusted, and only then runs it. */
export class ConfigFile {
  /** With no config, this is the path of the user's defaults, so that no name resolves to the project's untrusted code. */
  readonly path: string;
  /** The config's folder, or that of a project with none. */
  readonly folder: string;
  readonly #exists: boolean;
  readonly host: HostCode;
  readonly #options: ConfigOptions;
  readonly #trust: Trust;
  #end_run: (() => void) | undefined;

  constructor(options: ConfigOptions) {
    this.#options = options;
    const { cwd = process.cwd(), fallback } = options;
    const found = fallback ? find_config(cwd) : require_config(cwd);
    this.#exists = found !== undefined;
    this.path = found ?? defaults_path();
    this.folder = found ? dirname(found) : find_project(cwd);
    this.host = new HostCode(options.resolve_from ? fileURLToPath(options.resolve_from) : sdk_path());
    this.#trust = new Trust(found ?? this.folder);
  }

  /** What trust is recorded for: the config, or else the project's folder. */
  get subject(): string {
    return this.#exists ? this.path : this.folder;
  }

  /** Runs none of the project's code. */
  async review(on_trust = this.#options.on_trust): Promise<TrustedConfig> {
    const { model, sandbox, max_config_bytes } = this.#options;
    const source = this.#exists ? read_source(this.path, max_config_bytes) : undefined;
    const settings = source?.is_script === false ? validate_config(this.path, parse_data(source)) : undefined;
    const defaults = this.#options.user_defaults ? read_defaults(max_config_bytes) : undefined;
    const entries = new EntryModules(this.path, this.host);
    const own = defaults ? this.#add_defaults(defaults, entries.graph) : new Set<string>();
    if (source) entries.add_config(source, settings);
    // Without trust, a model could write the file and have the next host run its command.
    const wants_mcp = on_trust && (source?.is_script || (settings?.mcp_json ?? defaults?.settings.mcp_json ?? true));
    const project = { folder: this.folder, settings, host: this.host, max_bytes: max_config_bytes };
    const mcp_json = wants_mcp ? read_mcp_json(entries, project) : undefined;
    const overrides = [entries.add_model(model), entries.add_module(sandbox_package(sandbox))];
    const also = overrides.filter((path) => path !== undefined);
    const is_assumed = this.#options.assume_trust && ![...entries.graph.files.keys()].some((it) => this.is_suspect(it));
    if (on_trust && !is_assumed) {
      await this.#trust.check(entries.graph, on_trust, also, own).catch((error) => {
        if (this.#options.assume_trust) for (const path of entries.graph.files.keys()) this.#vet(path);
        throw error;
      });
    }
    return { graph: entries.graph, settings, defaults, mcp_json };
  }

  /** Adds the user's code to an empty graph. Returns what needs no trust, as no agent can have written it. */
  #add_defaults({ path, source, settings }: Defaults, graph: ModuleGraph): Set<string> {
    if (source) new EntryModules(path, this.host, graph).add_config(source, settings);
    const code = [...graph.files.keys(), ...[...graph.packages].filter((it) => is_within(dirname(path), it))];
    return new Set(code.filter((it) => !agent_may_have_written(it)));
  }

  get is_guarded(): boolean {
    return this.#options.on_trust !== undefined;
  }

  is_suspect(path: string): boolean {
    return this.#trust.is_suspect(path);
  }

  open_loader({ graph }: TrustedConfig): CodeLoader {
    const on_close = () => this.#end_run?.();
    const check = this.#options.assume_trust
      ? { vet: (path: string) => this.#vet(path) }
      : { refuse: (path: string) => this.#trust.refuse(path) };
    return new CodeLoader(this.path, this.host, graph, this.is_guarded ? { ...check, on_close } : {});
  }

  /** A script is imported directly: cosmiconfig's loader would run one that throws a second time, as CommonJS. */
  async settings(trusted: TrustedConfig, loader: CodeLoader): Promise<Settings> {
    const { defaults } = trusted;
    const config = this.#exists
      ? (trusted.settings ??
        validate_config(this.path, await at_key(this.path, "", () => default_export(loader, this.path))))
      : await this.#fallback(defaults);
    return defaults ? with_defaults(config, defaults, this.#exists ? "config" : "defaults") : config;
  }

  async #fallback(defaults: Defaults | undefined): Promise<Settings> {
    const { fallback, sandbox = defaults?.settings.sandbox } = this.#options;
    const config = await fallback?.({ path: this.folder, needs_sandbox: sandbox === undefined });
    return validate_config("The fallback config", config);
  }

  /** Notes, until the loader closes, that an agent can write the project at `root`. */
  async record_run(settings: Settings, { graph }: CodeLoader, root: string): Promise<void> {
    if (!this.is_guarded) return;
    this.#end_run = await record_run(this.#writable_folders(settings, root), [
      ...graph.files.keys(),
      ...graph.packages,
    ]);
  }

  #vet(path: string): void {
    if (this.is_suspect(path)) throw this.#trust.refuse_suspect(path);
  }

  #writable_folders({ sandbox }: Settings, root: string): string[] {
    const from = dirname(sandbox?.origin?.path ?? this.path);
    return [root, sandbox?.options?.write_paths]
      .flat()
      .filter((path) => typeof path === "string")
      .map((path) => resolve(from, path.replace(/^~(?=\/|$)/, homedir)))
      .filter((path) => statSync(path, { throwIfNoEntry: false }))
      .map((path) => realpathSync.native(path));
  }
}

/** Records trust in the nearest config and the code that it loads, and runs none of it. Returns the config's path. */
export async function trust_config(options: ConfigOptions = {}): Promise<string> {
  const file = new ConfigFile(options);
  await file.review(options.on_trust ?? (() => true));
  return file.subject;
}

/** Forgets that the nearest config was trusted. Returns its path. */
export function revoke_trust(options: ConfigOptions = {}): string {
  const { subject } = new ConfigFile(options);
  new Trust(subject).revoke();
  return subject;
}
