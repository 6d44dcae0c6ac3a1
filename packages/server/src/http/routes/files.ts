import { DowncityError } from "@downcity/workspace/protocol";
import { z } from "zod";
import { find_agent_and_workspace } from "../agents.ts";
import { type Route, resource } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";

const MAX_FILES = 20;

export function file_route({ settings }: Server): Route {
  const files = resource("/agents/{agent}/files", shapes.in_workspace, (input) =>
    find_agent_and_workspace(settings, input),
  );
  return files.get("", "find_files", {
    summary: `Up to ${MAX_FILES} paths that hold some text, best first, for completing a path. It needs the token.`,
    query: { search: z.string().max(1000).default("") },
    result: shapes.list_of(z.string()),
    async run({ workspace, query, access }) {
      // No hook sees this, so it would show a user the names that permissions and the Workspace's `tools` keep from them.
      if (access.user !== undefined)
        throw new DowncityError("ROUTE_NOT_FOUND", "A server with `authorize` lists no files. Call a tool instead.");
      return { items: best_matches(await workspace.files.find("*"), query.search) };
    },
  });
}

/** Names that start with the text, then names that hold it, then paths that do. Among equals, the least deep. */
function best_matches(paths: readonly string[], search: string): string[] {
  const plain = (text: string) => text.normalize().toLowerCase();
  const wanted = plain(search.replace(/^\.\//, ""));
  const matches = paths.flatMap((path) => {
    if (!plain(path).includes(wanted)) return [];
    const parts = plain(path).split("/");
    const at = parts.at(-1)?.indexOf(wanted) ?? -1;
    return { path, rank: at < 0 ? 2 : Math.min(at, 1), depth: parts.length };
  });
  matches.sort((a, b) => a.rank - b.rank || a.depth - b.depth);
  return matches.slice(0, MAX_FILES).map(({ path }) => path);
}
