// The config that `downcity plugins` changes, and the folder beside it that holds installed plugins.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { defaults_path, find_config } from "@downcity/agent/config";
import { DowncityError } from "@downcity/workspace/protocol";
import { trust_written } from "../host/trust.ts";
import { note } from "../terminal/output.ts";
import { ConfigText, is_data_config } from "./config-text.ts";

const invalid = (message: string) => new DowncityError("INVALID_ARGUMENT", message);

/** The project's config, or else the user's defaults. */
export function chosen_config({ user }: { user?: boolean }): ConfigText {
  const path = (user ? undefined : find_config(process.cwd())) ?? defaults_path();
  if (is_data_config(path)) return new ConfigText(path);
  throw invalid(`${path} is a script, which only you can edit. With --user, this works on your defaults instead.`);
}

export function chosen_agent(config: ConfigText, wanted: string | undefined): string | undefined {
  const agents = config.agents();
  if (wanted === undefined ? agents.length > 0 : agents.includes(wanted)) return wanted ?? agents[0];
  if (config.is_defaults) throw invalid(`${config.path} serves every agent. Leave out --agent.`);
  throw new DowncityError("NOT_IN_CONFIG", `${config.path} has no agent${wanted ? ` \`${wanted}\`` : ""}.`);
}

const base_of = (config: ConfigText) => (config.is_defaults ? "./plugins/" : "./.downcity/plugins/");

/** How the config names an installed package. */
export const use_for = (config: ConfigText, name: string) => base_of(config) + name.replace("/", "+");

/** The package's name, if this is how the config names an installed one. */
export function package_in(config: ConfigText, use: string): string | undefined {
  const name = use.startsWith(base_of(config)) ? use.slice(base_of(config).length) : "";
  return /^[@\w][\w.+-]*$/.test(name) ? name.replace("+", "/") : undefined;
}

/** The folder of an installed package. Throws unless it is free or one of ours, as it is about to be deleted. */
export function folder_of(config: ConfigText, use: string): string {
  const folder = resolve(dirname(config.path), use);
  // A cloned project, or an agent, could have a link here that leads anywhere.
  const link = [folder, dirname(folder), dirname(dirname(folder))].find(
    (it) => existsSync(it) && realpathSync(it) !== it,
  );
  if (link && !config.is_defaults) throw invalid(`${link} is, or lies behind, a link. Remove the link first.`);
  if (!existsSync(folder) || existsSync(join(folder, "package.tgz"))) return folder;
  throw invalid(`${folder} holds something other than an installed plugin. Move it first.`);
}

/** Makes a change to the config and to `folder`. A project's config that was trusted stays so. */
export async function keeping_trust(config: ConfigText, folder: string | undefined, change: () => void): Promise<void> {
  if (config.is_defaults) return change();
  // A config that cannot be loaded may be about to be mended.
  const was_trusted = await trust_written().catch(() => false);
  change();
  if (was_trusted && (await trust_written(realpathSync(config.path), ...(folder ? [folder] : [])))) return;
  note("The config is not trusted as it stands. Look it over, then run `downcity trust`.");
}
