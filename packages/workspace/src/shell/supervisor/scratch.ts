import { execFile } from "node:child_process";
import { mkdir, mkdtemp, readFile, realpath, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { user_home } from "../../files/home.ts";
import { is_within } from "../../files/paths.ts";
import type { SandboxContext } from "../../protocol/sandbox.ts";
import type { Env } from "../../protocol/tool.ts";
import { find_program, passes_through } from "./paths.ts";

/** A private folder on the host that lasts as long as a sandbox, across its enclosures. */
export interface Scratch {
  readonly root: string;
  /** The commands' temp folder. */
  readonly temp: string;
  /** What the host gives commands to read. */
  readonly shared: string;
  /** An empty file, to stand in for a hidden one. */
  readonly empty: string;
  /** The variables that every command starts with, given where `temp` and `shared` appear inside. */
  env(inside: { temp: string; shared: string }): Promise<Env>;
}

export async function make_scratch(context: SandboxContext, writable: readonly string[]): Promise<Scratch> {
  const root = await realpath(await mkdtemp(join(tmpdir(), "downcity-sandbox-")));
  const [temp, shared] = [join(root, "tmp"), join(root, "shared")];
  const empty = join(shared, "empty");
  await Promise.all([mkdir(temp), mkdir(shared)]);
  await writeFile(empty, "");
  return {
    root,
    temp,
    shared,
    empty,
    async env(inside) {
      await write_git_config(context, writable, shared, inside.shared);
      return {
        HOME: context.home_path,
        TMPDIR: inside.temp,
        LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
        GIT_CONFIG_SYSTEM: join(inside.shared, "gitconfig"),
        GIT_TERMINAL_PROMPT: "0",
      };
    },
  };
}

/** What decides the content of a commit. Credentials, helpers, aliases and signing keys stay on the host. */
const CARRIED = "^(user\\.(name|email)|init\\.defaultbranch|core\\.(autocrlf|eol|excludesfile))$";

async function write_git_config(context: SandboxContext, writable: readonly string[], shared: string, inside: string) {
  const { workspace_path } = context;
  const settings = await read_git_settings(workspace_path, writable);
  const config_home = process.env.XDG_CONFIG_HOME || join(user_home(), ".config");
  const ignore_file =
    settings.get("core.excludesfile")?.replace(/^~(?=\/)/, user_home) ?? join(config_home, "git/ignore");
  const ignored = passes_through(writable, ignore_file) ? "" : await readFile(ignore_file, "utf8").catch(() => "");
  // Otherwise `git add -A` would commit the empty stand-in of a hidden file.
  const { hidden, work_tree = workspace_path } = context.policy();
  const patterns = hidden
    .filter((path) => is_within(work_tree, path))
    .map((path) => `/${relative(work_tree, path).replace(/[\\*?[ ]/g, "\\$&")}`);
  settings.set("core.excludesfile", join(inside, "gitignore"));
  settings.set("safe.directory", work_tree);
  const sections = [["include.path", "/etc/gitconfig"], ...settings].map(([key = "", value = ""]) => {
    const [section, name] = key.split(".");
    return `[${section}]\n${name} = "${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`;
  });
  await writeFile(join(shared, "gitignore"), [ignored, ...patterns, ""].join("\n"));
  await writeFile(join(shared, "gitconfig"), sections.join(""));
}

/** Asks in the project, so that conditional includes apply, and takes only the user's own file: commands write others. */
async function read_git_settings(cwd: string, writable: readonly string[]): Promise<Map<string, string>> {
  const git = find_program("git", writable);
  if (!git) return new Map();
  const args = ["config", "--global", "--includes", "--null", "--get-regexp", CARRIED];
  const output = await new Promise<string>((resolve) => {
    execFile(git, args, { cwd, timeout: 10_000 }, (_, stdout) => resolve(stdout));
  });
  return new Map([...output.matchAll(/([^\n\0]+)\n([^\0]*)\0/g)].map(([, key = "", value = ""]) => [key, value]));
}
