import { type EnterContext, message_of } from "@downcity/plugin-api";
import type { Options } from "./options.ts";

export const folder_of = (path: string) => path.slice(0, path.lastIndexOf("/") + 1);
const depth_of = (path: string) => path.split("/").length;

/** Knows where the project's instruction files are. */
export class Finder {
  readonly #context: EnterContext<Options>;
  #search: { paths: Promise<string[]>; at: number } | undefined;

  constructor(context: EnterContext<Options>) {
    this.#context = context;
  }

  /** One file for each folder that has any: the root's first, then by depth and name. Never rejects. */
  async paths(): Promise<string[]> {
    if (!this.#search || Date.now() - this.#search.at >= this.#context.options.rescan_ms) {
      this.#search = { paths: this.#find_nested(), at: Date.now() };
    }
    // Asked for by name, the root's file counts even if git ignores it.
    return (await Promise.all([this.#file_in(""), this.#search.paths])).flat();
  }

  async #find_nested(): Promise<string[]> {
    const { files, options, logger } = this.#context;
    try {
      // A search passes over links, and AGENTS.md is often a link to the CLAUDE.md beside it.
      const found = await files.find(`**/{${[...options.names, "CLAUDE.md"]}}`);
      const folders = [...new Set(found.map(folder_of))]
        .filter((folder) => folder && !folder.split("/").includes("node_modules"))
        .sort((a, b) => depth_of(a) - depth_of(b) || (a < b ? -1 : 1));
      return (await Promise.all(folders.map((folder) => this.#file_in(folder)))).flat();
    } catch (error) {
      logger.warn(`The project could not be searched for ${options.names.join(" or ")}: ${message_of(error)}`);
      return [];
    }
  }

  async #file_in(folder: string): Promise<[string] | []> {
    const { files, options } = this.#context;
    for (const name of options.names) {
      if (await files.stat(folder + name, { follow: false }).catch(() => undefined)) return [folder + name];
    }
    return [];
  }
}
