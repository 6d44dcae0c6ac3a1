import { file_parts, find_tool, mentions_in, type RemoteAgent, type UserPart } from "@downcity/agent/client";
import { error_of, report } from "../state/errors.ts";

/** What reading says of an `@word` that names no file of the project. */
const NO_FILE = ["FILE_NOT_FOUND", "NOT_A_FILE", "NOT_A_FOLDER", "FILE_ERROR", "PATH_OUTSIDE_WORKSPACE"];

/**
 * The project's files that the text names with `@`, as the model would read them, so that the same rules hold. Any other
 * `@word` is just text. The user is told of a file that cannot be read.
 */
export async function read_mentions(
  agent: RemoteAgent,
  workspace: string | undefined,
  text: string,
): Promise<UserPart[]> {
  const mentions = mentions_in(text);
  const tool = mentions.length > 0 && find_tool(await agent.list_tools({ workspace }), "read", "path");
  if (!tool) return [];
  const faults = new Set<string>();
  const read_first = async (spellings: string[]) => {
    for (const path of spellings) {
      try {
        const output = await agent.call_tool({ workspace, name: tool.name, input: { [tool.field]: path } });
        return [[path, file_parts(path, output)] as const];
      } catch (thrown) {
        const { code, message } = error_of(thrown);
        if (NO_FILE.includes(code)) continue;
        faults.add(`${path} is not attached. ${code === "APPROVAL_REQUIRED" ? "Reading it needs approval." : message}`);
        break;
      }
    }
    return [];
  };
  const files = new Map((await Promise.all(mentions.map(read_first))).flat());
  if (faults.size > 0) report(new Error([...faults].join(" ")));
  return [...files.values()].flat();
}
