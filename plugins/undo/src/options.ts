import { z } from "zod";

export const MIB = 2 ** 20;

const count = z.number().int().positive();

export const options = z.strictObject({
  /** No copy is kept of a larger file. Git's objects are exempt. */
  max_file_bytes: count.default(50 * MIB),
  /** No copy is kept of a larger file that git would ignore. */
  max_ignored_file_bytes: count.default(MIB),
  /** An ignored folder that holds more files when it is first seen is not looked into. */
  max_ignored_folder_files: count.default(1000),
  /** Past this many files, further folders are not looked into. */
  max_files: count.default(200_000),
  /**
   * The size of all copies as they are stored. Ignored files stop at half of it and new files at three quarters, and
   * the oldest turns are dropped at 85 %.
   */
  max_total_bytes: count.default(2048 * MIB),
  /** Older turns are dropped when a turn starts in that project. */
  keep_days: z.number().positive().default(14),
  /**
   * More files to count as ignored, as lines of `.gitignore` that come before the project's. `node_modules`, `.venv`
   * and `__pycache__` always count.
   */
  ignore: z.array(z.string()).default([]),
});

export type Options = z.output<typeof options>;
