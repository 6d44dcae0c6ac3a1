/** The paths are as a command sees them. */
export interface RunRequest {
  cmd: string;
  cwd: string;
  env: Record<string, string>;
  max_file_bytes: number;
}

export interface RunResult {
  exit_code: number;
  /** False if the command left work behind, which only the end of its isolate stops. */
  reusable: boolean;
}

/** One run of `js`. */
export interface ScriptRequest {
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

const ERRNO_TEXT = {
  EACCES: "permission denied",
  EEXIST: "file already exists",
  EFBIG: "file too large",
  EINVAL: "invalid argument",
  EIO: "i/o error",
  EISDIR: "is a directory",
  ENOENT: "no such file or directory",
  ENOTDIR: "not a directory",
  ENOTEMPTY: "directory not empty",
  ENOTSUP: "operation not supported",
  EROFS: "read-only file system",
  EXDEV: "cross-device link not permitted",
};

export type Errno = keyof typeof ERRNO_TEXT;

export function is_errno(code: unknown): code is Errno {
  return typeof code === "string" && Object.hasOwn(ERRNO_TEXT, code);
}

/** Worded as Node words it: just-bash and scripts both look for the code in the message. */
export function errno_message(code: Errno, path: string, detail?: string): string {
  return `${code}: ${ERRNO_TEXT[code]}, '${path}'${detail ? ` (${detail})` : ""}`;
}
