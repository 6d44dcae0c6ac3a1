import { DowncityError, is_downcity_error } from "../protocol/errors.ts";

export function code_of(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** The result of `work`, or undefined if what it opens is not there. */
export function unless_missing<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (code_of(error) === "ENOENT" || code_of(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

export function not_a_file(path: string, is_folder: boolean, cause?: unknown): DowncityError {
  const kind = is_folder ? "a folder. Name a file in it; find lists them" : "a pipe, socket or device, not a file";
  return new DowncityError("NOT_A_FILE", `${path} is ${kind}.`, { cause });
}

/** Restates a system error with the path that the caller gave. The original, with its errno code, is the `cause`. */
export function file_error(cause: unknown, path: string): unknown {
  if (is_downcity_error(cause) || !(cause instanceof Error) || !("syscall" in cause)) return cause;
  switch (code_of(cause)) {
    case "ENOENT":
      return new DowncityError("FILE_NOT_FOUND", `${path} does not exist. Check the path.`, { cause });
    case "ENOTDIR":
      return new DowncityError("NOT_A_FOLDER", `${path} needs a folder where there is a file. Check the path.`, {
        cause,
      });
    case "EISDIR":
      return not_a_file(path, true, cause);
    case "ENXIO":
      return not_a_file(path, false, cause);
    default:
      return new DowncityError("FILE_ERROR", `Cannot use ${path}: ${cause.message.split(",")[0]}.`, { cause });
  }
}
