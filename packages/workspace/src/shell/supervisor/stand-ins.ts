// Some tools find their folders without HOME, or note down where they were. These mounts give them the sandbox's own.
import { accessSync, constants, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { isAbsolute, join } from "node:path";
import { unless_failed } from "../../checks/unless-failed.ts";
import { user_home } from "../../files/home.ts";
import { folders_from, is_within, peek, real_path_of } from "../../files/paths.ts";
import { read_settings } from "../../files/text.ts";
import type { SandboxContext } from "../../protocol/sandbox.ts";
import { type Mount, SHARED_PATH, type StandIns } from "./layout.ts";
import { lasting_folder, type Scratch } from "./scratch.ts";

/** The mounts that Java and pnpm need. Give them to `plan_layout`, and give commands the `env` of its layout. */
export function stand_ins(context: SandboxContext, scratch: Scratch): StandIns {
  const mounts = [accounts(context, scratch)];
  const store = users_pnpm_store(context.workspace_path);
  if (!store) return { mounts, env: {} };
  // pnpm refuses a node_modules that came from a store at another path. So commands have their own store at that path.
  const source = join(lasting_folder(context) ?? scratch.root, "pnpm-store");
  mkdirSync(source, { recursive: true });
  return {
    mounts: [...mounts, { path: store, source, writable: true }],
    // pnpm 10 reads the first, and later ones the second.
    env: { npm_config_store_dir: store, pnpm_config_store_dir: store },
  };
}

/** Java, ssh and others take the home folder from /etc/passwd. A link names it, as its path may hold a colon. */
function accounts({ home_path }: SandboxContext, { shared }: Scratch): Mount {
  const [source, home] = [join(shared, "passwd"), join(shared, "home")];
  if (!peek(source)) {
    const name = unless_failed(() => userInfo().username) ?? "user";
    const own = (name: string, uid = 0, gid = 0) => `${name}:x:${uid}:${gid}::${SHARED_PATH}/home:/bin/sh\n`;
    const user = process.getuid?.() ? own(name, process.getuid(), process.getgid?.()) : "";
    rmSync(home, { force: true });
    symlinkSync(home_path, home);
    // Under a rootless Docker engine, the user is root inside.
    writeFileSync(source, `${user}${own("root")}nobody:x:65534:65534::/nonexistent:/bin/false\n`);
  }
  return { path: "/etc/passwd", source, writable: false };
}

/** Where the user's own pnpm keeps its store for this project, if the project uses pnpm. */
function users_pnpm_store(project: string): string | undefined {
  const read = (name: string) => unless_failed(() => read_settings(join(project, name))) ?? "";
  const recorded = /^\s*"?storeDir"?: *['"]?(.+?)\/v\d+['"]?,?\r?$/m.exec(read("node_modules/.modules.yaml"))?.[1];
  // Commands can write that record, so it counts only if it names a store that exists.
  if (
    recorded &&
    isAbsolute(recorded) &&
    /\/(store|\.?pnpm-store)$/.test(recorded) &&
    real_path_of(recorded) === recorded
  )
    return recorded;
  const has_file = ["pnpm-lock.yaml", "pnpm-workspace.yaml"].some((name) => existsSync(join(project, name)));
  if (!recorded && !has_file && !/"packageManager":\s*"pnpm@/.test(read("package.json"))) return undefined;

  const { PNPM_HOME, XDG_DATA_HOME } = process.env;
  const data = XDG_DATA_HOME || join(user_home(), process.platform === "darwin" ? "Library" : ".local/share");
  const usual = join(PNPM_HOME || join(data, "pnpm"), "store");
  // It links files from the store, so a project on another file system has one as high up there as the user can write.
  const device_of = (path: string) => [...folders_from(path)].map(peek).find(Boolean)?.dev;
  const can_link = (folder: string) =>
    device_of(folder) === device_of(project) && unless_failed(() => accessSync(folder, constants.W_OK) ?? true);
  const top = [...folders_from(project)].findLast(can_link) ?? project;
  const store = device_of(usual) === device_of(project) ? usual : join(top, ".pnpm-store");
  return is_within(project, store) ? undefined : store;
}
