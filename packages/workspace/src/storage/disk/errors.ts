import { code_of } from "../../files/errors.ts";
import { DowncityError, is_downcity_error, message_of } from "../../protocol/errors.ts";

export function disk_error(cause: unknown, path: string): DowncityError {
  if (is_downcity_error(cause)) return cause;
  const what = `Storage failed at ${path} (${message_of(cause)}).`;
  const code = code_of(cause) ?? "";
  if (["ENOSPC", "EDQUOT", "EFBIG"].includes(code)) {
    return new DowncityError("STORAGE_FULL", `${what} Free some space, then try again.`, { cause });
  }
  const remedy = ["EMFILE", "ENFILE"].includes(code)
    ? "Each log that is being written holds a file open. Write fewer at once, or raise the limit with `ulimit -n`."
    : "Check that folder, or move it with DOWNCITY_HOME.";
  return new DowncityError("STORAGE_FAILED", `${what} ${remedy}`, { cause });
}
