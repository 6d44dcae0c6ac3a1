import type { Guard } from "../files/guard.ts";
import { peek } from "../files/paths.ts";
import type { OpenFile } from "../files/pinned.ts";
import { replace_file } from "../files/replace.ts";
import { read_whole } from "../files/text.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { check_reading, narrowed_files } from "./narrowed.ts";
import { version_of } from "./versions.ts";

/** Makes a file's new content from its old, which is undefined if there is no such file. */
type Change = (before: Buffer | undefined, seen: Seen) => Buffer;

/** Whether the model has read the file's current content. For a call outside a session, it is always "current". */
export type Seen = "current" | "outdated" | "never";

/** What `write` and `edit` share. Returns the path from the root, with the content before and after. */
export async function change_file(
  guard: Guard,
  context: WorkspaceToolContext,
  tool: string,
  path: string,
  change: Change,
) {
  const real = guard.writable(path);
  const file_path = guard.relative(real);
  const known = context.seen?.get(file_path);
  let before: Buffer | undefined;
  let after: Buffer = Buffer.of();
  let is_known = true;

  const make = (file: OpenFile | undefined) => {
    const content = file && read_whole(file, guard.limits.max_file_bytes, path);
    is_known = !file || !content || !context.seen || known === version_of(file.stats, content);
    before = content;
    after = change(content, is_known ? "current" : known ? "outdated" : "never");
    return after;
  };
  if (context.narrowed && peek(real)) await check_reading(guard, context, tool, path);
  const narrowed = narrowed_files(guard, context, tool, "write");
  if (narrowed) await narrowed.write(path, peek(real) ? await guard.reading(path, make) : make(undefined));
  else await replace_file(guard, path, make, context.signal);

  // Editing a file that the model has not read does not count as reading it.
  const stats = (is_known || tool === "write") && context.seen && peek(real);
  if (stats) context.seen?.set(file_path, version_of(stats, after));
  return { file_path, before, after };
}
