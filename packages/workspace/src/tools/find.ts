import type { Guard } from "../files/guard.ts";
import { find_files } from "../files/search/find-files.ts";
import { type Skipped, skipped_files } from "../files/search/skipped.ts";
import type { FindInput } from "../protocol/tool-inputs.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { refuse_if_narrowed, visible_files } from "./narrowed.ts";

const MAX_SKIPPED = 20;
const REASONS: Record<Skipped["kind"], string> = {
  link: "Links to files:",
  ignored: "Ignored, and so searched only when `path` names their folder:",
  folder_link: "Links to folders, searched only when `path` names them:",
  dead_link: "Links that lead to no file in the Workspace:",
};

export async function find(guard: Guard, input: FindInput, context: WorkspaceToolContext): Promise<string> {
  refuse_if_narrowed(guard, context, "find", ["find", "list"]);
  const { limit = 200, offset = 0 } = input;
  const is_visible = visible_files(guard, context, "find");
  const query = { ...input, limit, is_visible };
  const { files, has_more } = await find_files(guard, query, context.signal);
  const has_found = files.length > 0 || has_more;
  if (!has_found && offset > 0) return `No files match past offset ${offset}.`;
  let room = guard.limits.max_result_bytes;
  const shown = files.filter((file, index) => {
    room -= Buffer.byteLength(file) + 1;
    return room >= 0 || index === 0;
  });
  const is_cut = shown.length < files.length;
  if (!is_cut && !has_more) {
    const skipped = await describe(skipped_files(guard, query, has_found, context.signal));
    return [...shown, ...skipped].join("\n") || "No files match.";
  }
  const next = offset + (is_cut ? shown.length : limit);
  return `${shown.join("\n")}\n[There are more files. Narrow the pattern, or go on with offset ${next}.]`;
}

/** The lines that tell of matches which the listing leaves out. */
async function describe(found: AsyncIterable<Skipped>): Promise<string[]> {
  const skipped: Skipped[] = [];
  for await (const each of found) if (skipped.push(each) > MAX_SKIPPED) break;
  const groups = Map.groupBy(skipped.slice(0, MAX_SKIPPED), ({ kind }) => kind);
  const lines = [...groups].flatMap(([kind, all]) => [`[${REASONS[kind]}]`, ...all.map(({ path }) => path)]);
  return skipped.length > MAX_SKIPPED ? [...lines, "[There are more.]"] : lines;
}
