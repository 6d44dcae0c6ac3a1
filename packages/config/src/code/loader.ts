import { readFileSync, statSync } from "node:fs";
import { isBuiltin, type LoadHookSync, type ResolveHookSync, registerHooks } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { is_within } from "@downcity/workspace";
import { require_from } from "@downcity/workspace/checks";
import { load_failure, not_found } from "./explain.ts";
import { is_probing, locate, native_import } from "./locate.ts";
import { digest_of, lex, type ModuleGraph } from "./module-graph.ts";
import { type HostCode, installed_package } from "./packages.ts";

const COMMONJS_SYNTAX = /^(module\.exports|exports\.\w+)\s*=/m;

const path_of = (url: string | undefined) => (url?.startsWith("file:") ? fileURLToPath(url) : undefined);

interface LoaderOptions {
  refuse?: ((path: string) => Error) | undefined;
  vet?: ((path: string) => void) | undefined;
  on_close?(): void;
}

/**
 * Loads a config's code, and watches through Node's hooks what that code loads in turn, now or later. With `refuse`,
 * only what the graph holds may load. Without it, the graph grows, by the files for which `vet` does not throw.
 */
export class CodeLoader {
  readonly #config_path: string;
  readonly #host: HostCode;
  readonly #options: LoaderOptions;
  readonly #hooks = registerHooks({
    resolve: (...hook) => this.#resolve(...hook),
    load: (...hook) => this.#load(...hook),
  });
  #graph: ModuleGraph;
  #generation = 0;

  constructor(config_path: string, host: HostCode, graph: ModuleGraph, options: LoaderOptions) {
    this.#config_path = config_path;
    this.#host = host;
    this.#graph = graph;
    this.#options = options;
  }

  get graph(): ModuleGraph {
    return this.#graph;
  }

  /** From now on, local files load afresh. Packages stay as they are. */
  renew(graph: ModuleGraph): void {
    for (const path of this.#graph.files.keys()) delete require_from(path).cache[path];
    this.#graph = graph;
    this.#generation++;
  }

  /** The file that a name in the config means: from the config's folder, else among the host's packages. */
  find(specifier: string, config_path = this.#config_path): string {
    const found = locate(specifier, config_path, this.#host.path);
    if (!found) throw not_found(specifier, config_path);
    if (!found.shipped) this.#admit(found.path);
    return found.path;
  }

  import(specifier: string, config_path?: string): Promise<Record<string, unknown>> {
    const path = this.find(specifier, config_path);
    return native_import(this.#versioned(pathToFileURL(path).href, path)).catch((cause) => {
      throw load_failure(cause, this.#graph.files.keys());
    });
  }

  close(): void {
    this.#hooks.deregister();
    this.#options.on_close?.();
  }

  #resolve(...[specifier, context, next]: Parameters<ResolveHookSync>): ReturnType<ResolveHookSync> {
    const importer = is_probing() || isBuiltin(specifier) ? undefined : path_of(context.parentURL);
    if (!importer || !this.#covers(importer)) return next(specifier, context);
    let resolved: ReturnType<ResolveHookSync>;
    try {
      resolved = next(specifier, context);
    } catch (error) {
      // The host supplies any of its packages to a local file, and its own to an installed plugin or sandbox.
      const is_supplied = this.#graph.files.has(importer) || specifier.startsWith("@downcity/");
      const found = is_supplied && locate(specifier, importer, this.#host.path);
      if (!found) throw error;
      resolved = { url: pathToFileURL(found.path).href, shortCircuit: true };
      if (found.shipped) return resolved;
    }
    const path = path_of(resolved.url);
    if (!path) return resolved;
    this.#admit(path);
    return [...context.conditions].includes("import")
      ? { ...resolved, url: this.#versioned(resolved.url, path) }
      : resolved;
  }

  #load(...[url, context, next]: Parameters<LoadHookSync>): ReturnType<LoadHookSync> {
    const path = path_of(url) ?? "";
    const digest = this.#graph.files.get(path);
    if (!digest) return next(url, context);
    const bytes = readFileSync(path);
    if (this.#options.refuse && digest_of(bytes) !== digest) throw this.#options.refuse(path);
    this.#options.vet?.(path);
    const source = new TextDecoder().decode(bytes);
    if (!/\.m?[jt]s$/.test(path) || !lex(source).is_module || COMMONJS_SYNTAX.test(source)) return next(url, context);
    // Whatever `type` the project's package.json gives its own code.
    return { format: path.endsWith("ts") ? "module-typescript" : "module", source, shortCircuit: true };
  }

  #covers(path: string): boolean {
    const { files, packages } = this.#graph;
    if (files.has(path) || packages.has(installed_package(path) ?? "")) return true;
    // A package's dependency may be a link to a folder outside node_modules.
    return !installed_package(path) && [...packages].some((folder) => is_within(folder, path));
  }

  #admit(path: string): void {
    if (this.#options.vet && !this.#host.has(path)) this.#options.vet(path);
    if (this.#graph.files.has(path)) return;
    if (!this.#options.refuse) return void this.#graph.add(path);
    const known = this.#covers(path) ? statSync(path).ctimeMs < this.#graph.started_at + 1 : this.#host.has(path);
    if (!known) throw this.#options.refuse(path);
  }

  #versioned(url: string, path: string): string {
    if (this.#generation === 0 || !this.#graph.files.has(path)) return url;
    const versioned = new URL(url);
    versioned.searchParams.set("reload", String(this.#generation));
    return versioned.href;
  }
}
