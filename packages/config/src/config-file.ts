import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { EntryModules } from "./code/entry-modules.ts";
import { CodeLoader } from "./code/loader.ts";
import type { ModuleGraph } from "./code/module-graph.ts";
import { HostCode } from "./code/packages.ts";
import { at_key } from "./file/errors.ts";
import { type Settings, validate_config } from "./file/schema.ts";
import { parse_data, read_source, require_config } from "./file/source.ts";
import { default_export } from "./parts/make.ts";
import { sandbox_package } from "./parts/names.ts";
import { record_run } from "./trust/runs.ts";
import { type OnTrust, Trust } from "./trust/trust.ts";

export interface ConfigOptions {
  /** Where the search for the nearest config starts. Default: the working folder. */
  cwd?: string;
  /** The `import.meta.url` of the program whose packages stand in for those that the project lacks. */
  resolve_from?: string;
  /** Turns trust on: nothing runs until the user's record, or else this callback, trusts it. */
  on_trust?: OnTrust;
  /** Trusts all code without asking or recording, except what an agent may have written. `on_trust` is asked about that. */
  assume_trust?: boolean;
  /** Replaces every agent's model: `<provider>/<model id>`, a module, or a name among the agent's `models`. */
  model?: string;
  /** Replaces the config's sandbox. */
  sandbox?: string;
  /** Default: 1,000,000. */
  max_config_bytes?: number;
}

/** A config that may now be run. `settings` is absent for a script. */
export interface TrustedConfig {
  graph: ModuleGraph;
  settings: Settings | undefined;
}

/** The nearest config: reads it, has it trusted, and only then runs it. */
export class ConfigFile {
  readonly path: string;
  readonly host: HostCode;
  readonly #options: ConfigOptions;
  readonly #trust: Trust;
  #end_run: (() => void) | undefined;

  constructor(options: ConfigOptions) {
    this.#options = options;
    this.path = require_config(options.cwd ?? process.cwd());
    this.host = new HostCode(fileURLToPath(options.resolve_from ?? import.meta.url));
    this.#trust = new Trust(this.path);
  }

  /** Runs none of the project's code. */
  async review(on_trust = this.#options.on_trust): Promise<TrustedConfig> {
    const { model, sandbox, max_config_bytes } = this.#options;
    const source = read_source(this.path, max_config_bytes);
    const settings = source.is_script ? undefined : validate_config(this.path, parse_data(source));
    const entries = new EntryModules(source, this.host, settings);
    const overrides = [entries.add_model(model), entries.add_module(sandbox_package(sandbox))];
    const also = overrides.filter((path) => path !== undefined);
    const is_assumed = this.#options.assume_trust && ![...entries.graph.files.keys()].some((it) => this.is_suspect(it));
    if (on_trust && !is_assumed) {
      await this.#trust.check(entries.graph, on_trust, also).catch((error) => {
        if (this.#options.assume_trust) for (const path of entries.graph.files.keys()) this.#vet(path);
        throw error;
      });
    }
    return { graph: entries.graph, settings };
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
    const settings =
      trusted.settings ??
      validate_config(this.path, await at_key(this.path, "", () => default_export(loader, this.path)));
    const { files, packages } = loader.graph;
    if (this.is_guarded)
      this.#end_run ??= await record_run(this.#writable_folders(settings), [...files.keys(), ...packages]);
    return settings;
  }

  #vet(path: string): void {
    if (this.is_suspect(path)) throw this.#trust.refuse_suspect(path);
  }

  #writable_folders({ workspace, sandbox }: Settings): string[] {
    return [workspace.path ?? ".", sandbox?.options?.write_paths]
      .flat()
      .filter((path) => typeof path === "string")
      .map((path) => resolve(dirname(this.path), path.replace(/^~(?=\/|$)/, homedir)))
      .filter((path) => statSync(path, { throwIfNoEntry: false }))
      .map((path) => realpathSync.native(path));
  }
}

/** Records trust in the nearest config and the code that it loads, and runs none of it. Returns the config's path. */
export async function trust_config(options: ConfigOptions = {}): Promise<string> {
  const file = new ConfigFile(options);
  await file.review(options.on_trust ?? (() => true));
  return file.path;
}

/** Forgets that the nearest config was trusted. Returns its path. */
export function revoke_trust({ cwd = process.cwd() } = {}): string {
  const path = require_config(cwd);
  new Trust(path).revoke();
  return path;
}
