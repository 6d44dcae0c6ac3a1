import { z } from "zod";

export const MIB = 2 ** 20;

const count = z.number().int().positive();

export const options = z.strictObject({
  /** No copy is kept of a larger file. Git's objects are exempt. */
  max_file_bytes: count.default(50 * MIB),
  /** The same for a file that git would ignore. */
  max_ignored_file_bytes: count.default(MIB),
  /** An ignored folder that holds more files when it is first seen is not looked into. */
  max_ignored_folder_files: count.default(1000),
  max_files: count.default(200_000),
  /** Of all copies together, as they are stored. */
  max_total_bytes: count.default(2048 * MIB),
  keep_days: z.number().positive().default(14),
  /** Lines as in `.gitignore`, which count as the first of the project's. */
  ignore: z.array(z.string()).default([]),
});

export type Options = z.output<typeof options>;
