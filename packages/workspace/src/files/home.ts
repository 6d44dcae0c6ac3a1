import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import { text_option } from "../checks/options.ts";
import { DowncityError } from "../protocol/errors.ts";
import { canonical, may_be_within } from "./paths.ts";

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

/** The folder of a `LocalStorage` with this `root`. The command needs it before it loads the rest of this package. */
export function storage_root(root = process.env.DOWNCITY_HOME || "~/.downcity"): string {
  return canonical(resolve(text_option("root", root).replace(/^~(?=$|[/\\])/, user_home)));
}

/**
 * Whether a project at this folder would take in the user's home folder, with the keys that are kept there.
 * @internal
 */
export function holds_home(folder: string): boolean {
  const home = user_home();
  return isAbsolute(home) && may_be_within(canonical(resolve(folder)), canonical(resolve(home)));
}
