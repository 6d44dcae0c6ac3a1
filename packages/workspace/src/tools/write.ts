import type { Guard } from "../files/guard.ts";
import { replace_file } from "../files/replace.ts";
import { is_binary, read_whole } from "../files/text.ts";
import { unified_diff } from "./diff.ts";

export async function write(guard: Guard, input: { file_path: string; content: string }, signal?: AbortSignal) {
  const { max_file_bytes, max_result_bytes } = guard.limits;
  const after = Buffer.from(input.content);
  let created = true;
  let before: Buffer | undefined;
  const file_path = await replace_file(
    guard,
    input.file_path,
    (current) => {
      created = !current;
      if (current && current.stats.size <= max_file_bytes)
        before = read_whole(current, max_file_bytes, input.file_path);
      return after;
    },
    signal,
  );
  const diff =
    created || (before && !is_binary(before))
      ? unified_diff(file_path, before, after, Math.ceil(max_result_bytes / 5))
      : `Binary files a/${file_path} and b/${file_path} differ\n`;
  return { file_path, created, bytes: after.length, diff };
}
