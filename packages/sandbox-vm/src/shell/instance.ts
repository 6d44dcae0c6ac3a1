import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type SandboxContext, type SandboxInstance, Workspace } from "@downcity/workspace";
import { IsolateLauncher } from "../parent/launcher.ts";
import { file_calls } from "./file-calls.ts";
import type { VmLimits } from "./limits.ts";
import { guest_path, type Mount, Mounts, read_only_files } from "./mounts.ts";
import { Runner } from "./runner.ts";

/** More isolates than this are made for concurrent commands, but not kept. */
const IDLE_RUNNERS = 2;

export async function open_instance(context: SandboxContext, limits: VmLimits): Promise<SandboxInstance> {
  const { workspace_path, home_path, files } = context;
  const temp = await realpath(await mkdtemp(join(tmpdir(), "downcity-vm-")));
  const home = guest_path(home_path);
  const project = { at: guest_path(workspace_path), root: workspace_path, files };
  const own = [scratch(home, home_path), scratch("/tmp", temp)];
  // A runner keeps the file system that it was started with, so read-only commands have runners of their own.
  const pool_for = (mount: Mount) => ({
    calls: file_calls(new Mounts([mount, ...own]), limits.max_file_bytes),
    idle: [] as Runner[],
  });
  const [writing, reading] = [pool_for(project), pool_for({ ...project, files: read_only_files(files) })];
  const launcher = new IsolateLauncher(temp);

  return {
    async spawn({ cmd, cwd, env, read_only, on_data }) {
      const pool = read_only ? reading : writing;
      pool.idle = pool.idle.filter((runner) => runner.alive);
      const runner = pool.idle.pop() ?? (await Runner.start(launcher, pool.calls, limits));
      const defaults = { HOME: home, TMPDIR: "/tmp", LANG: "C.UTF-8" };
      const process = runner.run({ cmd, cwd: guest_path(cwd), env: { ...defaults, ...env } }, on_data);
      const exited = process.exited.finally(() =>
        pool.idle.length < IDLE_RUNNERS ? pool.idle.push(runner) : runner.end(),
      );
      // A caller that has killed the command need not look at how it ended.
      exited.catch(() => {});
      return { ...process, exited };
    },

    temp_folder: async () => ({ path: "/tmp", host_path: temp }),

    async close() {
      await launcher.close();
      await rm(temp, { recursive: true, force: true });
    },
  };
}

/** A folder of the sandbox's own, behind the same guards as the project. */
function scratch(at: string, root: string): Mount {
  return { at, root, files: new Workspace({ id: "scratch", path: root, env_file: false }).files };
}
