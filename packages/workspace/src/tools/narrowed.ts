// A `before_tool` hook may narrow `files` or `shell` for a call. A built-in tool then does no more than they would.

import type { Guard } from "../files/guard.ts";
import { local_files } from "../files/local-files.ts";
import { DowncityError } from "../protocol/errors.ts";
import type { WorkspaceFiles } from "../protocol/files.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";

type Method = keyof WorkspaceFiles;

export function refuse_narrowed(tool: string, member: string): never {
  throw new DowncityError("TOOL_DENIED", `A plugin has limited this call's \`${member}\`, so ${tool} did not run.`);
}

/** The narrowed files, if this method of theirs is not the Workspace's own. */
export function narrowed_files(guard: Guard, { narrowed }: WorkspaceToolContext, tool: string, method: Method) {
  if (!narrowed || !("files" in narrowed) || narrowed.files?.[method] === local_files(guard)[method]) return undefined;
  return narrowed.files?.[method] ? narrowed.files : refuse_narrowed(tool, `files.${method}`);
}

/** For a tool that cannot do its work through these methods. */
export function refuse_if_narrowed(guard: Guard, context: WorkspaceToolContext, tool: string, methods: Method[]): void {
  for (const method of methods)
    if (narrowed_files(guard, context, tool, method)) refuse_narrowed(tool, `files.${method}`);
}

/** Tells a search which files to report: those that a narrowed `stat` finds. */
export function visible_files(guard: Guard, context: WorkspaceToolContext, tool: string) {
  const files = narrowed_files(guard, context, tool, "stat");
  return files && ((path: string) => Promise.try(() => files.stat(path)).then(Boolean, () => false));
}

/** Returns only if the narrowed files would show this file as it is. */
export async function check_reading(guard: Guard, context: WorkspaceToolContext, tool: string, path: string) {
  for (const method of ["read_text", "read_bytes"] as const) {
    const files = narrowed_files(guard, context, tool, method);
    if (!files) continue;
    const [shown, real] = [await files[method](path), await local_files(guard)[method](path)];
    if (!Buffer.from(shown).equals(Buffer.from(real))) refuse_narrowed(tool, `files.${method}`);
  }
}
