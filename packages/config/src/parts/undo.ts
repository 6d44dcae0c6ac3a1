import { DowncityError } from "@downcity/workspace/protocol";
import { locate } from "../code/locate.ts";
import type { Settings } from "../file/schema.ts";
import type { Parts } from "./make.ts";
import { type LoadedEntry, load_entry, plugins_in } from "./plugins.ts";

const UNDO = "@downcity/plugin-undo";

/**
 * The undo plugin, unless the config turns it off or has one of its own, or the host lacks its package. Where trust is
 * checked it must be a dependency of the host, since nobody has been asked about a package that the config does not name.
 */
export async function default_undo(
  parts: Parts,
  setting: Settings["undo"],
  others: readonly LoadedEntry[],
  checks_trust: boolean,
): Promise<LoadedEntry[]> {
  if (setting === false || plugins_in(others).some(({ name }) => name === "undo")) return [];
  const path = locate(UNDO, parts.host.path)?.path;
  if (path && (!checks_trust || parts.host.has(path)))
    return [await load_entry(parts, { use: path, options: setting === true ? undefined : setting })];
  if (setting === undefined) return [];
  const remedy = "Install it in the program that loads this config, or list it under `plugins`.";
  throw new DowncityError("CONFIG_INVALID", `Undo needs the package ${UNDO}. ${remedy}`);
}
