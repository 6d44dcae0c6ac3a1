import { existsSync, mkdirSync } from "node:fs";
import { enableCompileCache } from "node:module";
import { join } from "node:path";
import { storage_root } from "@downcity/workspace/home";

/**
 * Has Node keep the compiled form of what loads from here on. That is code which the host runs, so it goes in private
 * storage, and not in Node's default place under the temp folder, where a command might write.
 */
export function keep_compiled_code(): void {
  try {
    const folder = join(storage_root(), "cache");
    if (!existsSync(folder)) mkdirSync(folder, { mode: 0o700 });
    enableCompileCache(folder);
  } catch {
    // Storage has not been made yet, or whatever needs it will say what is wrong.
  }
}
