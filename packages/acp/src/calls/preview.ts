import type { ToolCallContent } from "@agentclientprotocol/sdk";
import type { Approval } from "@downcity/plugin-api";
import type { SessionContext } from "../context.ts";
import { client_path, fields, key_for } from "./describe.ts";
import { code_block } from "./result.ts";

/** What a call would do, for a permission request. Its input is shown whole, since the user approves all of it. */
export async function preview(approval: Approval, context: SessionContext): Promise<ToolCallContent[]> {
  const { reason, input } = approval;
  const readable = await readable_form(approval, context);
  const rest = Object.entries(fields(input)).filter(([key]) => !readable?.keys.includes(key));
  const json =
    readable && rest.length === 0 ? [] : [code_block(JSON.stringify(Object.fromEntries(rest), null, 2), "json")];
  return [...(reason ? [code_block(reason)] : []), ...(readable?.content ?? []), ...json];
}

/** The command or the change to a file, with the keys of the input that it shows. */
async function readable_form(
  { name, input }: Approval,
  context: SessionContext,
): Promise<{ keys: string[]; content: ToolCallContent[] } | undefined> {
  const display = context.entered.display_of(name);
  const field = (role: Parameters<typeof key_for>[0]) => {
    const key = key_for(role, display);
    return { key, value: fields(input)[key] };
  };
  const [command, file, edits, text] = [field("command"), field("path"), field("edits"), field("content")];
  if (typeof command.value === "string") return { keys: [command.key], content: [code_block(command.value, "sh")] };
  const path = client_path(file.value, context);
  if (path === undefined) return undefined;
  if (Array.isArray(edits.value) && edits.value.length > 0 && edits.value.every(is_single_edit)) {
    return {
      keys: [file.key, edits.key],
      content: edits.value.map(({ old_text, new_text }) => ({
        type: "diff",
        path,
        oldText: old_text,
        newText: new_text,
      })),
    };
  }
  if (typeof text.value !== "string") return undefined;
  const { workspace, redactor } = context.entered;
  try {
    const info = await workspace.files.stat(String(file.value));
    if (info && info.size > context.max_output_bytes + Buffer.byteLength(text.value)) return undefined;
    const oldText = info ? redactor.text(await workspace.files.read_text(String(file.value))) : null;
    return { keys: [file.key, text.key], content: [{ type: "diff", path, oldText, newText: text.value }] };
  } catch {
    // A file that cannot be read gets no diff, and the input is shown as JSON instead.
    return undefined;
  }
}

/** Whether a diff says all that there is to say of an edit. */
function is_single_edit(edit: unknown): boolean {
  const { old_text, new_text, replace_all, ...rest } = fields(edit);
  return typeof old_text === "string" && typeof new_text === "string" && !replace_all && Object.keys(rest).length === 0;
}
