import { type EnterContext, message_of } from "@downcity/plugin-api";
import type { Options } from "./options.ts";

export const folder_of = (path: string) => path.slice(0, path.lastIndexOf("/") + 1);
const depth_of = (path: string) => path.split("/").length;

/**
 * Returns a function that lists the project's instruction files, and never rejects. It gives one file for each folder that
 * has any: the root's first, then by depth and name.
 */
export function finder({ files, options, logger }: EnterContext<Options>): () => Promise<string[]> {
  let search: { paths: Promise<string[]>; at: number } | undefined;

  async function find_nested(): Promise<string[]> {
    try {
      // A search passes over links, and AGENTS.md is often a link to the CLAUDE.md beside it.
      const found = await files.find(`**/{${[...options.names, "CLAUDE.md"]}}`);
      const folders = [...new Set(found.map(folder_of))]
        .filter((folder) => folder && !folder.split("/").includes("node_modules"))
        .sort((a, b) => depth_of(a) - depth_of(b) || (a < b ? -1 : 1));
      return (await Promise.all(folders.map(file_in))).flat();
    } catch (error) {
      logger.warn(`The project could not be searched for ${options.names.join(" or ")}: ${message_of(error)}`);
      return [];
    }
  }

  async function file_in(folder: string): Promise<[string] | []> {
    for (const name of options.names) {
      if (await files.stat(folder + name, { follow: false }).catch(() => undefined)) return [folder + name];
    }
    return [];
  }

  return async () => {
    if (!search || Date.now() - search.at >= options.rescan_ms) search = { paths: find_nested(), at: Date.now() };
    // Asked for by name, the root's file counts even if git ignores it.
    return (await Promise.all([file_in(""), search.paths])).flat();
  };
}
