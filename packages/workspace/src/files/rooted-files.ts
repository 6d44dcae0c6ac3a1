import { resolve } from "node:path";
import type { PosixFiles } from "../protocol/files.ts";
import { Guard, type Restrictions } from "./guard.ts";
import { limits_from, type WorkspaceLimits } from "./limits.ts";
import { local_files } from "./local-files.ts";
import { canonical } from "./paths.ts";

const NONE: Restrictions = {
  hidden: () => [],
  is_secret: () => false,
  protected_near: () => [],
  protected_around: () => [],
  repository: () => undefined,
};

/** The files of any folder, with no way out of it and nothing hidden in it: a sandbox's `HOME`, for one. */
export function rooted_files(folder: string, limits?: Partial<WorkspaceLimits>): PosixFiles {
  return local_files(new Guard(canonical(resolve(folder)), NONE, limits_from(limits)));
}
