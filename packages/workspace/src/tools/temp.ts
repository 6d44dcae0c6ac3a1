// The file tools reach the sandbox's temp folder, under the path that commands see.
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { Guard } from "../files/guard.ts";
import { canonical, is_within, peek } from "../files/paths.ts";
import type { WorkspaceFiles } from "../protocol/files.ts";
import type { TempFolder } from "../protocol/sandbox.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { refuse_if_narrowed } from "./narrowed.ts";

export type FindTemp = () => Promise<TempFolder | undefined>;

/** The temp folder, if `path` is in it. A folder that only the host has at that path is what the caller means. */
export async function temp_for(guard: Guard, path: string, find_temp: FindTemp): Promise<TempFolder | undefined> {
  if (!isAbsolute(path) || path.includes("\0") || is_within(guard.root, resolve(path))) return undefined;
  const temp = await find_temp();
  if (!temp || !is_within(temp.path, resolve(path))) return undefined;
  const [name = ""] = relative(temp.path, path).split(sep);
  const on_host = join(temp.path, name);
  if (name === "" || !peek(canonical(on_host))?.isDirectory()) return temp;
  const is_mounted = [guard.root, ...guard.policy.hidden()].some((it) => is_within(canonical(on_host), it));
  return !is_mounted && peek(join(temp.host_path, name)) ? temp : undefined;
}

/** Runs a file tool there. A plugin's narrowed files know only the project, so they cannot stand in for `methods`. */
export async function in_temp(
  project: Guard,
  temp: TempFolder,
  tool: { name: string; methods: (keyof WorkspaceFiles)[] },
  context: WorkspaceToolContext,
  run: (guard: Guard, context: WorkspaceToolContext) => Promise<unknown>,
): Promise<unknown> {
  refuse_if_narrowed(project, context, tool.name, tool.methods);
  const { env, signal, report, seen } = context;
  const named = (path: string) => join(temp.path, path);
  const result = await run(new Guard(temp.host_path, project.policy, project.limits, temp.path), {
    env,
    signal,
    report,
    seen: seen && { get: (path) => seen.get(named(path)), set: (path, version) => seen.set(named(path), version) },
  });
  if (tool.methods.includes("find")) return `[Paths are under ${temp.path}.]\n${result}`;
  const { file_path } = Object(result);
  return file_path === undefined ? result : { ...Object(result), file_path: named(file_path) };
}
