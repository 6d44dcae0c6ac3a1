import { z } from "zod";

const positive = z.int().positive();

export const options = z.strictObject({
  /** What the files are called. A folder that has several counts only the first. */
  names: z
    .array(z.string().regex(/^[\w.-]+$/, "give a file name, with no folder"))
    .min(1)
    .default(["AGENTS.md"]),
  /** How much of the files goes into the instruction. The model is told to read the rest when it needs them. */
  max_bytes: positive.default(32 * 1024),
  /** How many files the instruction holds or names. */
  max_files: positive.default(100),
  /** A larger file is named, and never opened. */
  max_file_bytes: positive.default(1024 * 1024),
  /** How long one search of the project serves. The files that it found are read again for every turn. */
  rescan_ms: z.int().nonnegative().default(60_000),
});

export type Options = z.output<typeof options>;
