import { mkdir, mkdtemp, realpath, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { is_within } from "../../files/paths.ts";
import type { SandboxContext } from "../../protocol/sandbox.ts";
import type { Env } from "../../protocol/tool.ts";
import { GitSetup } from "../git/setup.ts";

/** A private folder on the host that lasts as long as a sandbox, across its enclosures. */
export interface Scratch {
  readonly root: string;
  /** The commands' temp folder. */
  readonly temp: string;
  /** What the host gives commands to read. */
  readonly shared: string;
  /** An empty file, to stand in for a hidden one. */
  readonly empty: string;
  readonly git: GitSetup;
  /** The variables that every command starts with, given where `temp` and `shared` appear inside. */
  env(inside: { temp: string; shared: string }): Promise<Env>;
}

export async function make_scratch(context: SandboxContext, writable: readonly string[]): Promise<Scratch> {
  const root = await realpath(await mkdtemp(join(tmpdir(), "downcity-sandbox-")));
  const [temp, shared] = [join(root, "tmp"), join(root, "shared")];
  const empty = join(shared, "empty");
  await Promise.all([mkdir(temp), mkdir(shared)]);
  await writeFile(empty, "");
  const git = new GitSetup(context, writable, shared);
  return {
    root,
    temp,
    shared,
    empty,
    git,
    async env(inside) {
      return {
        HOME: context.home_path,
        TMPDIR: inside.temp,
        LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
        ...(await git.env(inside.shared)),
      };
    },
  };
}

/** Beside the commands' `HOME`, if that lies in private storage. */
export function lasting_folder(context: SandboxContext): string | undefined {
  const folder = dirname(context.home_path);
  return context.policy().hidden.some((path) => is_within(path, folder)) ? folder : undefined;
}
