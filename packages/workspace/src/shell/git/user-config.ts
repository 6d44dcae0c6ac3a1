import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { user_home } from "../../files/home.ts";
import { find_program, passes_through } from "../supervisor/paths.ts";

/** What decides the content of a commit. Credentials, helpers, aliases and signing keys stay on the host. */
const CARRIED =
  "^(user\\.(name|email)|init\\.defaultbranch|core\\.(autocrlf|eol|excludesfile|attributesfile)|filter\\..*\\.(clean|smudge|process))$";

export interface UserConfig {
  settings: Map<string, string>;
  /** The text of the user's own ignore list and attributes file. */
  ignore: string;
  attributes: string;
}

/** Asks in the project, so that conditional includes apply, and takes no repository's file: commands write those. */
export async function read_user_config(cwd: string, writable: readonly string[]): Promise<UserConfig> {
  const git = find_program("git", writable);
  const read = (scope: string) =>
    new Promise<string>((resolve) => {
      const args = ["config", scope, "--includes", "--null", "--get-regexp", CARRIED];
      if (git) execFile(git, args, { cwd, timeout: 10_000 }, (_, stdout) => resolve(stdout));
      else resolve("");
    });
  const output = (await Promise.all([read("--system"), read("--global")])).join("");
  const settings = new Map(
    [...output.matchAll(/([^\n\0]+)\n([^\0]*)\0/g)].map(([, key = "", value = ""]) => [key, value]),
  );
  // Git passes over a filter that fails, as when its program is not in the sandbox, and records the raw file.
  for (const [key, value] of [...settings]) {
    const filter = value && /^filter\..*\./.exec(key)?.[0];
    if (!filter) continue;
    settings.set(`${filter}required`, "true");
    for (const step of ["clean", "smudge"]) if (!settings.get(filter + step)) settings.set(filter + step, "cat");
  }
  const text_of = (key: string, name: string) => {
    const config_home = process.env.XDG_CONFIG_HOME || join(user_home(), ".config");
    const path = settings.get(key)?.replace(/^~(?=\/)/, user_home) ?? join(config_home, "git", name);
    return passes_through(writable, path) ? "" : readFile(path, "utf8").catch(() => "");
  };
  return {
    settings,
    ignore: await text_of("core.excludesfile", "ignore"),
    attributes: await text_of("core.attributesfile", "attributes"),
  };
}

export function format_git_config(settings: Iterable<[string, string]>): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const entries = [...settings].map(([key, value]) => {
    const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/.exec(key) ?? [];
    return `[${section}${subsection === undefined ? "" : ` ${quoted(subsection)}`}]\n${name} = ${quoted(value)}\n`;
  });
  return entries.join("");
}
