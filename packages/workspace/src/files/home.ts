import { homedir } from "node:os";
import { DowncityError } from "../protocol/errors.ts";

/** The user's home folder, which holds private storage and is what commands are kept out of. */
export function user_home(): string {
  try {
    return homedir();
  } catch (cause) {
    const fault = `HOME is not set, and the system has no entry for user ${process.getuid?.() ?? ""}`;
    const remedy = "Set HOME to a folder that this user can write, outside the project.";
    throw new DowncityError("HOME_UNKNOWN", `There is no home folder: ${fault}. ${remedy}`, { cause });
  }
}
