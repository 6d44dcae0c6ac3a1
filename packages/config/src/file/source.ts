import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { folders_from } from "@downcity/workspace";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import { loadJson, loadYaml } from "cosmiconfig/dist/loaders.js";

const DATA = [".yaml", ".yml", ".json"];
const NAMES = [...DATA, ".js", ".mjs", ".ts", ".mts"].map((extension) => `downcity.config${extension}`);

/** A config file, read once, so that what is trusted and what is used are the same text. */
export interface ConfigSource {
  path: string;
  /** Where the text is, if `path` is a link. Names and paths in it still start from `folder`. */
  real_path: string;
  folder: string;
  bytes: Uint8Array;
  text: string;
  /** A script has to run before anything is known of it. */
  is_script: boolean;
}

/** The path of the nearest config in `cwd` or above it. */
export function find_config(cwd: string): string | undefined {
  for (const folder of folders_from(realpathSync(cwd))) {
    const found = NAMES.filter((name) => existsSync(join(folder, name)));
    if (found.length > 1) {
      throw new DowncityError("CONFIG_AMBIGUOUS", `${folder} holds ${found.join(" and ")}. Keep only one of them.`);
    }
    if (found[0]) return join(folder, found[0]);
  }
  return undefined;
}

export function require_config(cwd: string): string {
  const path = find_config(cwd);
  if (path) return path;
  const missing = `There is no ${NAMES[0]} (or .yml, .json, .js, .mjs, .ts, .mts) in ${cwd} or above it`;
  throw new DowncityError("CONFIG_NOT_FOUND", `${missing}. Run \`downcity init\` to write one.`);
}

export function read_source(path: string, max_bytes = 1_000_000): ConfigSource {
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > max_bytes) {
    throw new DowncityError("CONFIG_INVALID", `${path} must be a text file of at most ${max_bytes} bytes.`);
  }
  const bytes = readFileSync(path);
  if (!isUtf8(bytes) || bytes.includes(0)) {
    throw new DowncityError("CONFIG_INVALID", `${path} is not UTF-8 text. Save it as UTF-8.`);
  }
  const text = new TextDecoder().decode(bytes);
  const is_script = !DATA.includes(extname(path));
  return { path, real_path: realpathSync(path), folder: dirname(path), bytes, text, is_script };
}

/**
 * Only cosmiconfig's loaders are used: its search would run `.config/config.js` and let package.json redirect it. Its
 * index also throws on import for a user with no home folder.
 */
export function parse_data({ path, text }: ConfigSource): unknown {
  try {
    return (path.endsWith(".json") ? loadJson : loadYaml)(path, text);
  } catch (cause) {
    const hint = /:\s+@|-\s+@/.test(text) ? '\nA name that starts with @ needs quotes: "@downcity/sandbox-local".' : "";
    throw new DowncityError("CONFIG_INVALID", message_of(cause) + hint, { cause });
  }
}
