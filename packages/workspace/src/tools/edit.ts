import type { Guard } from "../files/guard.ts";
import { replace_file } from "../files/replace.ts";
import { read_whole } from "../files/text.ts";
import { DowncityError } from "../protocol/errors.ts";
import { apply_edits, type Edit } from "./apply-edits.ts";
import { unified_diff } from "./diff.ts";

export async function edit(guard: Guard, input: { file_path: string; edits: Edit[] }, signal?: AbortSignal) {
  const { max_file_bytes, max_result_bytes } = guard.limits;
  let before: Buffer = Buffer.of();
  let result = { content: before, replacements: 0 };
  const file_path = await replace_file(
    guard,
    input.file_path,
    (current) => {
      if (!current) {
        throw new DowncityError("FILE_NOT_FOUND", `${input.file_path} does not exist. Use write to create it.`);
      }
      before = read_whole(current, max_file_bytes, input.file_path);
      result = apply_edits(before, input.edits, input.file_path, max_file_bytes);
      return result.content;
    },
    signal,
  );
  const diff = unified_diff(file_path, before, result.content, Math.ceil(max_result_bytes / 5));
  return { file_path, replacements: result.replacements, diff };
}
