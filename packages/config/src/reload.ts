import type { Agent } from "@downcity/host";
import { DowncityError } from "@downcity/workspace/protocol";
import { installed_package } from "./code/packages.ts";
import type { ConfigFile } from "./config-file.ts";
import { at_key } from "./file/errors.ts";
import type { PluginEntry } from "./file/schema.ts";
import type { Parts } from "./parts/make.ts";
import { make_plugin } from "./parts/plugins.ts";
import type { OnTrust, TrustRequest } from "./trust/trust.ts";

export type Reload = (on_trust: OnTrust | undefined) => Promise<string[]>;

/** Brings running Agents' local plugins up to date with their files. Other changes to a config need a restart. */
export function reloader(file: ConfigFile, parts: Parts, agents: { agent: Agent; plugin_names: string[] }[]): Reload {
  const { loader, config_path } = parts;
  /** The digests of the code that is running. */
  let running = new Map(loader.graph.files);
  /** Read-only to tools and commands since the start, so a change to one is the user's own unless its protection lapsed. */
  const read_only = new Set(running.keys());

  return async (on_trust) => {
    const ask = (request: TrustRequest) => {
      const changes = request.changes.filter(
        ({ path, change }) => change !== "removed" && (!read_only.has(path) || file.is_suspect(path)),
      );
      return changes.length === 0 || (on_trust?.({ ...request, changes }) ?? false);
    };
    const trusted = await file.review(file.is_guarded ? ask : undefined);
    const { graph } = trusted;
    loader.renew(graph);
    const changed = [...graph.files].filter(([path, digest]) => running.get(path) !== digest).map(([path]) => path);
    if (changed.length === 0) return [];

    const settings = await file.settings(trusted, loader);
    const replaced = [];
    for (const { agent, plugin_names } of agents) {
      const entries = settings.agents[agent.id]?.plugins ?? [];
      const stale = stale_entries(parts, entries, changed);
      for (const [index, entry] of entries.entries()) {
        if (!stale.includes(entry)) continue;
        const plugin = await at_key(config_path, `agents.${agent.id}.plugins[${index}]`, () =>
          make_plugin(parts, entry),
        );
        if (!plugin_names.includes(plugin.name)) {
          throw new DowncityError(
            "PLUGIN_NOT_FOUND",
            `No running plugin is named "${plugin.name}". Restart to add or rename one.`,
          );
        }
        await agent.plugins.replace(plugin);
        replaced.push(plugin.name);
      }
    }
    running = new Map(graph.files);
    return replaced;
  };
}

/** A file that no plugin is known to import may be any local plugin's, through a computed import. */
function stale_entries({ loader, config_path }: Parts, entries: PluginEntry[], changed: string[]): PluginEntry[] {
  const local = entries
    .map((entry) => ({ entry, path: loader.find(typeof entry.use === "string" ? entry.use : config_path) }))
    .filter(({ path }) => !installed_package(path) && loader.graph.files.has(path))
    .map(({ entry, path }) => ({ entry, files: loader.graph.reach(path) }));
  const unclaimed = changed.some((path) => !local.some(({ files }) => files.has(path)));
  return local.filter(({ files }) => unclaimed || changed.some((path) => files.has(path))).map(({ entry }) => entry);
}
