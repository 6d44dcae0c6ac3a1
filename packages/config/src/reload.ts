import type { Agent } from "@downcity/host";
import { run_all } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import { installed_package } from "./code/packages.ts";
import type { ConfigFile } from "./config-file.ts";
import { at_entry } from "./file/errors.ts";
import type { PluginEntry } from "./file/schema.ts";
import type { Parts } from "./parts/make.ts";
import { type LoadedEntry, load_entry, plugins_in } from "./parts/plugins.ts";
import { apply_changes, changes_between } from "./plugin-changes.ts";
import type { OnTrust, TrustRequest } from "./trust/trust.ts";

export type Reload = (on_trust: OnTrust | undefined) => Promise<string[]>;

interface Running {
  readonly agent: Agent;
  loaded: LoadedEntry[];
}

/** Brings running Agents' local plugins up to date with their files. Other changes to a config need a restart. */
export function reloader(file: ConfigFile, parts: Parts, agents: Running[]): Reload {
  const { loader } = parts;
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
    const plans = [];
    for (const own of agents) {
      const entries = settings.agents[own.agent.id]?.plugins ?? [];
      const next = await load_again(parts, own, entries, changed);
      plans.push({ own, next, changes: changes_between(plugins_in(own.loaded), plugins_in(next)) });
    }
    const undo: (() => Promise<void>)[] = [];
    try {
      for (const { own, next, changes } of plans) await apply_changes(own.agent, changes, plugins_in(next), undo);
    } catch (error) {
      await run_all(undo.reverse());
      throw error;
    }
    for (const { own, next } of plans) own.loaded = next;
    running = new Map(graph.files);
    return plans.flatMap(({ changes }) => changes.map(({ name }) => name));
  };
}

/** The Agent's entries, with those that `changed` reaches made anew. An entry that has left the config stays. */
async function load_again(parts: Parts, { agent, loaded }: Running, entries: PluginEntry[], changed: string[]) {
  const stale = stale_entries(parts, entries, changed);
  const next = [...loaded];
  const unmatched = new Set(loaded.keys());
  for (const [index, entry] of entries.entries()) {
    if (!stale.includes(entry)) continue;
    const fresh = await at_entry(parts.config_path, `agents.${agent.id}.plugins[${index}]`, entry, () =>
      load_entry(parts, entry),
    );
    const names = new Set(fresh.plugins.map(({ name }) => name));
    const find = (fits: (old: LoadedEntry) => boolean) =>
      unmatched.values().find((at) => fits(loaded[at] as LoadedEntry));
    const at =
      find(({ plugins }) => plugins.some(({ name }) => names.has(name))) ??
      find(({ use }) => use !== undefined && use === fresh.use);
    if (at !== undefined) {
      unmatched.delete(at);
      next[at] = fresh;
    } else if (names.size > 0) {
      const message = `No running plugin is named "${[...names][0]}". Restart to add an entry to the config.`;
      throw new DowncityError("PLUGIN_NOT_FOUND", message);
    }
  }
  return next;
}

/** A file that no plugin is known to import may be any local plugin's, through a computed import. */
function stale_entries({ loader, config_path }: Parts, entries: PluginEntry[], changed: string[]): PluginEntry[] {
  const local = entries
    .map((entry) => ({
      entry,
      path: loader.find(typeof entry.use === "string" ? entry.use : config_path, entry.origin?.path),
    }))
    .filter(({ path }) => !installed_package(path) && loader.graph.files.has(path))
    .map(({ entry, path }) => ({ entry, files: loader.graph.reach(path) }));
  const unclaimed = changed.some((path) => !local.some(({ files }) => files.has(path)));
  return local.filter(({ files }) => unclaimed || changed.some((path) => files.has(path))).map(({ entry }) => entry);
}
