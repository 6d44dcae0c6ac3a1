import { file_parts, find_tool, mentions_in, type RemoteAgent, type UserPart } from "@downcity/agent/client";

/**
 * The project's files that the text names with `@`, as the model would read them, so that the same rules hold. Any other
 * `@word` stays just text, and so does a file whose reading is refused or needs approval.
 */
export async function read_mentions(
  agent: RemoteAgent,
  workspace: string | undefined,
  text: string,
): Promise<UserPart[]> {
  const mentions = mentions_in(text);
  const tool = mentions.length > 0 && find_tool(await agent.list_tools({ workspace }), "read", "path");
  if (!tool) return [];
  const read = async (path: string) => {
    const output = await agent.call_tool({ workspace, name: tool.name, input: { [tool.field]: path } });
    return [path, file_parts(path, output)] as const;
  };
  const results = await Promise.allSettled(mentions.map((spellings) => Promise.any(spellings.map(read))));
  const files = new Map(results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : [])));
  return [...files.values()].flat();
}
