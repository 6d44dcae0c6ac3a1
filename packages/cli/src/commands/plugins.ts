import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { defaults_path, find_config } from "@downcity/agent/config";
import { is_object } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Flags } from "../host/open.ts";
import { PRESET } from "../host/starter.ts";
import { ConfigText, is_data_config, type Listed } from "../plugins/config-text.ts";
import { chosen_config, folder_of, keeping_trust, package_in } from "../plugins/target.ts";
import { note, print, print_json, style } from "../terminal/output.ts";
import { one_line, plain } from "../terminal/text.ts";

export { default as add } from "../plugins/add.ts";

const name_of = (config: ConfigText, { use }: Listed) => package_in(config, use) ?? use;

/** Reads the files and runs nothing, so it works on a config that is broken or not trusted. */
export async function list(_args: string[], flags: Flags): Promise<void> {
  const project = find_config(process.cwd());
  if (project && !is_data_config(project)) note(plain(`${project} is a script, so its plugins are not listed.`));
  const configs = [project ?? [], defaults_path()]
    .flat()
    .filter(is_data_config)
    .map((path) => new ConfigText(path));
  const rows = configs.flatMap((config) =>
    config.entries().map((entry) => {
      const { use, agent, as, isolate } = entry;
      const allow = isolate ? (is_object(isolate) && isolate.allow) || [] : undefined;
      return { name: name_of(config, entry), use, as, agent, config_path: config.path, allow };
    }),
  );
  const built_in = project || rows.some(({ use }) => use === PRESET) ? [] : [{ name: PRESET, use: PRESET }];
  const all: Partial<(typeof rows)[number]>[] = [...built_in, ...rows];
  if (flags.json) return print_json({ plugins: all });
  if (all.length === 0) note("There are no plugins. `downcity plugins add` adds one.");
  for (const [path, group] of Map.groupBy(all, ({ config_path }) => config_path)) {
    print(style("bold", plain(path ?? "Built in, as this project has no config")));
    for (const { name, as, agent, allow } of group) {
      const isolated = allow ? `isolated, with ${[allow].flat().join(", ") || "no grant"}` : "not isolated";
      const facts = [agent && `agent ${agent}`, as && `as ${as}`, isolated].filter(Boolean).join("; ");
      print(`  ${one_line(String(name), 300)}  ${style("dim", one_line(facts, 2000))}`);
    }
  }
}

export async function remove([name = ""]: string[], flags: Flags & { user?: boolean }): Promise<void> {
  const config = chosen_config(flags);
  const entries = config.entries();
  const is_meant = (entry: Listed) =>
    [entry.use, entry.as, name_of(config, entry)].includes(name) && (flags.agent ?? entry.agent) === entry.agent;
  const meant = entries.filter(is_meant);
  const [first] = meant;
  if (!first) {
    const remedy = `See \`downcity plugins list\`${config.is_defaults ? "" : ", and add --user for one of your defaults"}.`;
    throw new DowncityError("PLUGIN_NOT_FOUND", `${config.path} names no plugin ${name}. ${remedy}`);
  }
  const is_unused = entries.every((entry) => entry.use !== first.use || is_meant(entry));
  const is_installed =
    package_in(config, first.use) && existsSync(join(resolve(config.path, "..", first.use), "package.tgz"));
  const folder = is_unused && is_installed ? folder_of(config, first.use) : undefined;
  for (const entry of meant.toReversed()) config.remove(entry);
  await keeping_trust(config, undefined, () => {
    config.save();
    if (folder) rmSync(folder, { recursive: true, force: true });
  });
  if (flags.json) print_json({ config_path: config.path, removed: meant.map(({ use, agent }) => ({ use, agent })) });
  else print(plain(`Removed ${name} from ${config.path}.`));
}
