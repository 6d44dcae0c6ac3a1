import type { Guard } from "../files/guard.ts";
import { DowncityError } from "../protocol/errors.ts";
import type { EditInput } from "../protocol/tool-inputs.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { apply_edits } from "./apply-edits.ts";
import { change_file } from "./change.ts";
import { unified_diff } from "./diff.ts";
import { restore_masks } from "./restore-masks.ts";

export async function edit(guard: Guard, input: EditInput, context: WorkspaceToolContext) {
  const { max_file_bytes, max_result_bytes } = guard.limits;
  const path = input.file_path;
  let replacements = 0;
  const { file_path, before, after } = await change_file(guard, context, "edit", path, (file) => {
    if (!file) throw new DowncityError("FILE_NOT_FOUND", `${path} does not exist. Use write to create it.`);
    const masks = guard.policy.secrets.masks();
    const holds = (text: string) => file.includes(text);
    const edits = input.edits.map((edit) => ({
      ...edit,
      old_text: restore_masks(edit.old_text, masks, path, holds),
      new_text: restore_masks(edit.new_text, masks, path, holds),
    }));
    const result = apply_edits(file, edits, path, max_file_bytes, masks.forms.filter(holds));
    replacements = result.replacements;
    return result.content;
  });
  return { file_path, replacements, diff: unified_diff(file_path, before, after, Math.ceil(max_result_bytes / 5)) };
}
