// Decides where a stdio server runs. What a model can write must never run on the host, and no list of a server's
// imports could be complete. So the project's own servers run in the sandbox, and the others start where they find
// nothing of the project's. No file that a model creates can move a server, and its keys, from one place to the other.
import { existsSync, mkdirSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { DowncityError, type EnterContext } from "@downcity/plugin-api";
import type { ServerOptions } from "./options.ts";
import { locate, Projects, paths_in, split_flag } from "./project-paths.ts";

export interface Placement {
  sandboxed: boolean;
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
  /** What to change in the config if the server does not work there. */
  advice: string;
}

const SCRIPT = /^[^@].*\.([cm]?[jt]sx?|py|rb|sh|php|pl|lua|go|jar)$/;
const RELATIVE = /^\.\.?([/\\]|$)/;
const ROOTED = /^(~|\$HOME|\$\{HOME\})(\/|$)/;

const MOVE = "install the server outside the project and give its full path";
export const NETWORK_ADVICE =
  "For the network, give the sandbox an option such as `network: [api.example.com]`, which opens it to commands too.";
const IN_SANDBOX =
  `It runs in the Workspace's sandbox, which must have its program and, under \`read_paths\`, what it reads from ` +
  `outside the project. ${NETWORK_ADVICE} To run it on the host, ${MOVE}. If it is not the project's, write \`sandbox: false\`.`;
const ON_HOST =
  "It runs outside the sandbox, so it starts in a folder of its own and finds nothing of the project's. " +
  "If it is the project's own server, or one of its packages, write `sandbox: true` beside its `command`.";

/** `host_env` holds the host's variables that a server on the host gets. Throws if the server can run nowhere. */
export function place(
  name: string,
  config: ServerOptions,
  context: EnterContext,
  host_env: Placement["env"],
): Placement {
  const { command = "", args, env, sandbox } = config;
  const projects = new Projects(context.workspace_path);
  const cwd = resolve(projects.root, config.cwd ?? ".");
  const refuse = (problem: string) =>
    new DowncityError("MCP_SERVER_FAILED", `MCP server "${name}" was not started. ${problem}`);

  if (config.cwd !== undefined && projects.reaches(cwd) && !projects.holds(cwd)) {
    throw refuse("Its `cwd` is above the project, where it could find the project's code. Remove `cwd`.");
  }

  const PATH = (host_env.PATH ?? "").split(delimiter).filter((entry) => isAbsolute(entry) && !projects.holds(entry));
  const data = new Set(config.data_paths.map((path) => locate(projects.root, path)));
  const { code, unclear } = sandbox ? { code: [], unclear: [] } : find_project_paths(config, projects, cwd, data, PATH);

  if (sandbox ?? code.length > 0) {
    const what = sandbox ? "It has `sandbox: true`" : `It runs ${code[0]}, which a model can change`;
    if (!context.shell?.spawn) {
      const remedy = `Give the Workspace a Shell with @downcity/sandbox-local or @downcity/sandbox-docker, or ${MOVE}.`;
      throw refuse(`${what}, and this Workspace has no sandbox that can keep a server running. ${remedy}`);
    }
    if (!sandbox && Object.keys(env).length > 0) {
      const risk = `so it has to run in the sandbox, where commands can read its \`env\` (${Object.keys(env).join(", ")})`;
      const remedy = `To accept that, write \`sandbox: true\` beside its \`command\`. ${NETWORK_ADVICE} Otherwise ${MOVE}.`;
      throw refuse(`${what}, ${risk}. ${remedy}`);
    }
    return { sandboxed: true, command, args, env, cwd, advice: IN_SANDBOX };
  }
  if (code.length > 0) {
    throw refuse(
      `It would run ${code[0]}, which a model can change, on the host. Write \`sandbox: true\`, or ${MOVE}.`,
    );
  }
  if (unclear.length > 0) {
    const list = JSON.stringify([...config.data_paths, ...unclear]);
    throw refuse(
      `It names ${unclear.join(", ")}, where a model can write. Beside its \`command\`, write \`data_paths: ${list}\` ` +
        "if it takes no code and no settings from there, or `sandbox: true` if it does." +
        (unclear.every(is_explicit) ? "" : " If that is no path, write `sandbox: false`."),
    );
  }

  const given = [...data, ...(config.roots ?? []).map((root) => resolve(projects.root, root))];
  const link = given.map((path) => projects.link_on(path)).find(Boolean);
  if (link)
    throw refuse(`${link} is a link, which a model can point at any file of yours. Give the server the real path.`);

  const folder = config.cwd === undefined ? own_folder(name, context, projects) : cwd;
  if (folder === undefined) throw refuse("Storage and the temp folder both lie in a project. Give it a `cwd` outside.");
  const anchor = (word: string) => with_full_paths(word, projects, cwd, data);
  const own_env = Object.entries(env).map(([key, value]) => [key, /[./]/.test(value) ? anchor(value) : value]);
  // Launchers read settings and packages from the home folder.
  const home = host_env.HOME && projects.holds(host_env.HOME) && { HOME: folder };
  return {
    sandboxed: false,
    command: RELATIVE.test(command) ? resolve(cwd, command) : command,
    args: args.map(anchor),
    env: { ...host_env, ...home, PATH: PATH.join(delimiter), ...Object.fromEntries(own_env) },
    cwd: folder,
    advice: ON_HOST,
  };
}

/** Paths that were relative to `cwd` have to lead to the same place from the server's own folder. */
function with_full_paths(word: string, projects: Projects, cwd: string, data: Set<string>): string {
  const [flag, value] = split_flag(word);
  if (value && data.has(locate(cwd, value))) return flag + locate(cwd, value);
  const full = (path: string) => {
    const found = resolve(cwd, path);
    return RELATIVE.test(path) && (data.has(found) || !projects.holds(found)) ? found : path;
  };
  return flag + value.replace(/[^:,=]+/g, full);
}

function is_explicit(path: string): boolean {
  return isAbsolute(path) || ROOTED.test(path) || RELATIVE.test(path);
}

/**
 * What the settings name in a project, less `data`. The host is safe without the relative paths, which lead nowhere
 * from the server's own folder. They are listed so that the server runs where it works, or the user is asked.
 */
function find_project_paths(config: ServerOptions, projects: Projects, cwd: string, data: Set<string>, PATH: string[]) {
  const { command = "", args, env, sandbox } = config;
  const code: string[] = [];
  const unclear = new Set<string>();

  const folders = env.PATH?.split(delimiter).filter(isAbsolute) ?? PATH;
  const program = /[/\\]/.test(command)
    ? resolve(cwd, command)
    : folders.map((folder) => join(folder, command)).find((path) => projects.holds(path) || existsSync(path));
  if (program && projects.holds(program)) code.push(program);
  if (config.cwd !== undefined && projects.holds(cwd)) code.push(`in ${cwd}`);

  for (const [index, word] of [...args, ...Object.values(env)].entries()) {
    const [, value] = split_flag(word);
    if (data.has(locate(cwd, value))) continue;
    for (const path of paths_in(word, projects.root)) {
      const found = locate(cwd, path);
      if (data.has(found) || !projects.reaches(found)) continue;
      // With `sandbox: false`, a relative path counts only as a word of its own, and not in a script for a shell.
      const is_certain =
        isAbsolute(path) || ROOTED.test(path) || (path === value && RELATIVE.test(path) && !path.includes(":"));
      if (sandbox === false && !is_certain) continue;
      // Left alone, `--db app.db` would open a new, empty file. A variable's plain word, such as `test`, is no path.
      const exists = path === value && (index < args.length || /[./]/.test(path)) && existsSync(found);
      if (SCRIPT.test(path)) code.push(path);
      else if (is_explicit(path) || exists) unclear.add(path);
    }
  }
  return { code, unclear: [...unclear] };
}

/** Launchers also search the folders above, so it must not lie in a project, even in hidden storage there. */
function own_folder(name: string, context: EnterContext, projects: Projects): string | undefined {
  const folder = join(context.data_path, `server-${encodeURIComponent(name)}`);
  if (projects.holds(folder))
    return projects.holds(tmpdir()) ? undefined : mkdtempSync(join(tmpdir(), "downcity-mcp-"));
  mkdirSync(folder, { recursive: true });
  return folder;
}
