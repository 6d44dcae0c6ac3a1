import type { Guard } from "../files/guard.ts";
import { type FileQuery, find_files } from "../files/search/find-files.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { refuse_if_narrowed, visible_files } from "./narrowed.ts";

export async function find(guard: Guard, input: FileQuery, context: WorkspaceToolContext): Promise<string> {
  refuse_if_narrowed(guard, context, "find", ["find", "list"]);
  const { limit = 200, offset = 0 } = input;
  const is_visible = visible_files(guard, context, "find");
  const { files, has_more } = await find_files(guard, { ...input, limit, is_visible }, context.signal);
  if (files.length === 0 && !has_more) return offset > 0 ? `No files match past offset ${offset}.` : "No files match.";
  let room = guard.limits.max_result_bytes;
  const shown = files.filter((file, index) => {
    room -= Buffer.byteLength(file) + 1;
    return room >= 0 || index === 0;
  });
  const is_cut = shown.length < files.length;
  if (!is_cut && !has_more) return shown.join("\n");
  const next = offset + (is_cut ? shown.length : limit);
  return `${shown.join("\n")}\n[There are more files. Narrow the pattern, or go on with offset ${next}.]`;
}
