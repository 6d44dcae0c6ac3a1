import type { ToolCallContent } from "@agentclientprotocol/sdk";
import type { Approval } from "@downcity/plugin-api";
import type { SessionContext } from "../context.ts";
import { client_path, fields } from "./describe.ts";
import { code_block } from "./result.ts";

/** What a call would do, for a permission request. Its input is shown whole, since the user approves all of it. */
export async function preview(approval: Approval, context: SessionContext): Promise<ToolCallContent[]> {
  const { reason, input } = approval;
  const shown = (await readable_form(approval, context)) ?? [code_block(JSON.stringify(input, null, 2), "json")];
  return reason ? [code_block(reason), ...shown] : shown;
}

async function readable_form(
  { name, input }: Approval,
  context: SessionContext,
): Promise<ToolCallContent[] | undefined> {
  const { cmd, file_path, content, edits } = fields(input);
  if (name === "shell_exec" && typeof cmd === "string" && Object.keys(fields(input)).length === 1) {
    return [code_block(cmd, "sh")];
  }
  const path = client_path(file_path, context);
  if (path === undefined) return undefined;
  if (name === "edit" && Array.isArray(edits) && !edits.some((edit) => edit.replace_all)) {
    return edits.map(({ old_text, new_text }) => ({ type: "diff", path, oldText: old_text, newText: new_text }));
  }
  if (name !== "write" || typeof content !== "string") return undefined;
  const { workspace, redactor } = context.entered;
  try {
    const info = await workspace.files.stat(String(file_path));
    if (info && info.size > context.max_output_bytes + Buffer.byteLength(content)) return undefined;
    const oldText = info ? redactor.text(await workspace.files.read_text(String(file_path))) : null;
    return [{ type: "diff", path, oldText, newText: content }];
  } catch {
    // A file that cannot be read gets no diff, and the input is shown as JSON instead.
    return undefined;
  }
}
