import { z } from "zod";

/** Most projects lack one of these, or both. */
export const USUAL_PATHS = [".agents/skills", ".claude/skills"];

const positive = z.int().positive();

export const options = z.strictObject({
  /**
   * Folders to search, four levels deep: relative to the project, absolute, or under `~`. By default `.agents/skills`
   * and `.claude/skills`. Of two skills with one name, the first wins.
   */
  paths: z.array(z.string().min(1)).default(USUAL_PATHS),
  max_skills: positive.default(200),
  /** How many folders to look through. */
  max_folders: positive.default(2000),
  /** A larger file is not read. */
  max_file_bytes: positive.default(1024 * 1024),
  /** How many of a skill's files to name when it is loaded. */
  max_listed_files: positive.default(100),
});

export type Options = z.output<typeof options>;
