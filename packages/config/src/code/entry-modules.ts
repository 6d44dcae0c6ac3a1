import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { is_object } from "@downcity/workspace/checks";
import type { Entry, Settings } from "../file/schema.ts";
import type { ConfigSource } from "../file/source.ts";
import { FEDERATION, ISOLATOR, sandbox_package } from "../parts/names.ts";
import { find_provider } from "../parts/providers.ts";
import { ModuleGraph } from "./module-graph.ts";
import type { HostCode } from "./packages.ts";

/** In a script: text given to a key that names a module, or put in a list, as plugins are. */
const NAMED = /(?:\b(use|sandbox|storage|model|dispatch_strategy)["']?\s*:|[[,])\s*(["'`])([^"'`\n]+)\2/g;
/** In a script: the table under `models`, and each text in it that is given to a key. */
const MODELS = /\bmodels["']?\s*:\s*\{/g;
const TABLE_TOKEN = /[{}]|:\s*(["'`])([^"'`\n]+)\1/g;
const PROGRAM = /\.([cm]?[jt]s|py|sh|rb)$/;

/** Builds the module graph from the modules that a config names. */
export class EntryModules {
  readonly graph: ModuleGraph;
  readonly #path: string;
  readonly #host: HostCode;

  /** Names start from the config at `path`. */
  constructor(path: string, host: HostCode, graph = new ModuleGraph(host)) {
    this.#path = path;
    this.#host = host;
    this.graph = graph;
  }

  /** A data config comes with its `settings`. A script has none until it is trusted, so its text is searched. */
  add_config(source: ConfigSource, settings: Settings | undefined): void {
    this.graph.add_bytes(source.real_path, source.bytes);
    if (settings) this.#add_settings(settings);
    else this.#add_script(source.text);
  }

  /** Returns the module's path, unless it is missing or the host's own. So does `add_model`. */
  add_module(use: unknown): string | undefined {
    return typeof use === "string" ? this.graph.add_named(use, this.#path) : undefined;
  }

  add_model(use: unknown): string | undefined {
    const [, provider, id = ""] = (typeof use === "string" && /^([\w-]+)\/(.*)/.exec(use)) || [];
    if (!provider) return this.add_module(use);
    if (provider === "federation") return this.add_module(FEDERATION);
    const found = find_provider({ provider, id }, this.#path, this.#host.path);
    return found && !found.shipped ? this.add_module(found.path) : undefined;
  }

  #add_script(text: string): void {
    for (const [, key, , name = ""] of text.matchAll(NAMED)) {
      if (key === "model" || key === "use") this.add_model(name);
      this.add_module(key === "sandbox" || key === "use" ? sandbox_package(name) : name);
    }
    for (const { index } of text.matchAll(MODELS)) this.#add_model_table(text.slice(index));
    if (/\bisolate\b/.test(text)) this.add_module(ISOLATOR);
  }

  #add_model_table(text: string): void {
    let depth = 0;
    for (const [token, , name] of text.matchAll(TABLE_TOKEN)) {
      if (name === undefined) depth += token === "{" ? 1 : -1;
      else if (depth === 1) this.add_model(name);
      if (depth === 0) return;
    }
  }

  #add_settings({ sandbox, storage, agents, groups }: Settings): void {
    this.add_module(sandbox_package(sandbox?.use));
    this.add_module(storage?.use);
    for (const { model, models, plugins } of Object.values(agents)) {
      for (const entry of [model, ...Object.values(models)]) this.add_model(entry?.use);
      for (const plugin of plugins) {
        this.add_module(plugin.use);
        if (plugin.isolate) this.add_module(ISOLATOR);
        this.#add_programs(plugin.options);
      }
    }
    for (const { model, dispatch_strategy } of Object.values(groups)) {
      this.add_model(model?.use);
      this.add_module(dispatch_strategy?.use);
    }
  }

  /** A script in a `command` or its `args`, such as a local MCP server, runs on the host as a plugin does. */
  #add_programs(options: Entry["options"]): void {
    const tables = new Set<unknown>([options]);
    for (const table of tables) {
      if (!is_object(table)) continue;
      for (const value of Object.values(table)) tables.add(value);
      for (const word of [table.command, table.args].flat()) {
        if (typeof word !== "string" || !PROGRAM.test(word)) continue;
        const path = resolve(dirname(this.#path), typeof table.cwd === "string" ? table.cwd : "", word);
        if (statSync(path, { throwIfNoEntry: false })?.isFile()) this.add_module(path);
      }
    }
  }
}
