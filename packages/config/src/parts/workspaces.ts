import { realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import {
  holds_home,
  is_within,
  LocalStorage,
  MemoryStorage,
  Shell,
  Workspace,
  type WorkspaceOptions,
} from "@downcity/workspace";
import { DowncityError, type Sandbox, type WorkspaceStorageProvider } from "@downcity/workspace/protocol";
import type { Entry, Settings } from "../file/schema.ts";
import type { LoadHostOptions } from "../load-options.ts";
import { make, type Parts } from "./make.ts";
import { sandbox_package, short_options } from "./names.ts";
import { default_id, id_from_path } from "./workspace-id.ts";

export function workspace_path(folder: string, { workspace }: Settings): string {
  const path = resolve(folder, workspace.path ?? ".");
  if (workspace.path === undefined && holds_home(path)) {
    const fault = `The project would be ${path}, which is or holds your home folder, so the agent could read your keys`;
    const remedy = 'Move the config into a project\'s folder, or set `workspace.path`: to "." if you mean all of it.';
    throw new DowncityError("CONFIG_INVALID", `${fault}. ${remedy}`);
  }
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return realpathSync.native(path);
  throw new DowncityError("CONFIG_INVALID", `There is no folder ${path}.`);
}

/** A Workspace with the project's id. It is used only to find the project's storage, and no Agent enters it. */
export async function identify_project(settings: Settings, root: string, storage: WorkspaceStorageProvider) {
  const named = (id: string) => new Workspace({ id, path: root, storage, env_file: false });
  return named(
    settings.workspace.id ?? (await default_id(storage, named(id_from_path(root)), Object.keys(settings.agents))),
  );
}

export async function make_storage(parts: Parts, entry: Entry = { use: "local" }): Promise<WorkspaceStorageProvider> {
  if (entry.use === "memory") return new MemoryStorage();
  if (entry.use === "local") {
    const options = parts.secrets.fill(entry.options ?? {});
    return new LocalStorage({ ...options, ...from_config(parts, entry, options, ["root"]) });
  }
  const storage = (await make(parts, entry)) as WorkspaceStorageProvider | undefined;
  if (typeof storage?.scope === "function") return storage;
  throw new DowncityError("CONFIG_INVALID", "This is no storage provider: it has no `scope` method.");
}

/** `override` keeps the config's options when it names the same sandbox. */
export async function make_shell(
  parts: Parts,
  { sandbox, shell }: Settings,
  { sandbox: override, on_progress, stream_whole_output }: LoadHostOptions,
): Promise<Shell | undefined> {
  const use = sandbox_package(override ?? sandbox?.use);
  if (use === undefined) return undefined;
  const kept = use === sandbox_package(sandbox?.use) && { ...short_options(sandbox?.use), ...sandbox?.options };
  const given = { ...(override === "docker" && { image: "node:24" }), ...kept, ...short_options(override) };
  const paths = from_config(parts, sandbox, given, ["read_paths", "write_paths"]);
  const options = Object.keys(given).length > 0 ? { ...given, ...paths } : undefined;
  return new Shell({
    ...shell,
    sandbox: (await make(parts, { use, options, origin: override ? undefined : sandbox?.origin })) as Sandbox,
    on_progress,
    stream_whole_output,
  });
}

/** Paths start from the config's folder, wherever the command was typed. */
function from_config(parts: Parts, entry: Entry | undefined, options: Record<string, unknown>, keys: string[]) {
  const config_path = entry?.origin?.path ?? parts.config_path;
  const absolute = (path: unknown): unknown => {
    if (Array.isArray(path)) return path.map(absolute);
    return typeof path === "string" && /^[^~]/.test(path) ? resolve(dirname(config_path), path) : path;
  };
  return Object.fromEntries(keys.filter((key) => key in options).map((key) => [key, absolute(options[key])]));
}

/** What the host runs, which tools and commands therefore must not change. */
function host_code_paths({ config_path, loader, host }: Parts, root: string): string[] {
  const { files, packages } = loader.graph;
  const installed_here = is_within(root, host.path) ? [...host.folders] : [];
  const packages_here = [...packages, ...installed_here].filter((folder) => is_within(root, folder) && folder !== root);
  return [...new Set([config_path, ...files.keys(), ...packages_here])];
}

export type WorkspaceMaker = (place?: { id: string; path: string }) => Workspace;

/** Without a `place` it makes an instance of the config's own Workspace. */
export function workspace_maker(
  parts: Parts,
  settings: Settings,
  shared: {
    id: string;
    root: string;
    env_file: string | boolean | undefined;
    storage: WorkspaceStorageProvider;
    shell: Shell | undefined;
  },
): WorkspaceMaker {
  const { id, root, env_file, storage, shell } = shared;
  const { env, limits, tools } = settings.workspace;
  return (place) =>
    new Workspace({
      ...(place ?? { id, path: root, env_file }),
      env: parts.secrets.fill(env) as Record<string, string>,
      limits,
      tools: tools as WorkspaceOptions["tools"],
      shell,
      storage,
      secrets: { ...parts.secrets.found },
      read_only_paths: host_code_paths(parts, place ? resolve(place.path) : root),
    });
}
