import { closeSync, lstatSync, openSync, readdirSync, readlinkSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { SandboxContext } from "@downcity/workspace/protocol";
import {
  type Backend,
  find_program,
  type Grants,
  is_program,
  type Mount,
  type Network,
  plan_layout,
  real_path_of,
  type Scratch,
  SHARED_PATH,
  stand_ins,
  writable_roots,
} from "@downcity/workspace/supervisor";
import { start_enclosure } from "../enclosure.ts";
import { unavailable } from "../options.ts";
import { host_relays } from "../relays.ts";
import { find_toolchains } from "../toolchains.ts";
import { seccomp_filter } from "./seccomp.ts";

/** Programs and their settings. /run and /var are left out, and with them the sockets of the host's services. */
const SYSTEM = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store", "/gnu/store"],
  ...["/home/linuxbrew/.linuxbrew", "/sys/devices/system/cpu", "/sys/fs/cgroup", "/var/cache/fontconfig"],
];

/** Confines with bubblewrap, which shows only the folders that are mounted, and dies with the host. */
export function backend(context: SandboxContext, grants: Grants, network: Network): Backend {
  const writable = writable_roots(context, grants);
  const bwrap = find_program("bwrap", writable);
  if (!bwrap) throw unavailable("needs bubblewrap to confine commands. Install it (apt install bubblewrap)");
  const system = SYSTEM.flatMap((path) => real_path_of(path) ?? []);
  const toolchains = find_toolchains(system, writable);
  const read = (network: Network) =>
    [...system, ...toolchains.paths].concat((network === true && real_path_of("/etc/resolv.conf")) || []);
  const is_root = process.getuid?.() === 0;
  return {
    grants,
    network,
    relays: host_relays(writable, (network) => network === true),
    temp_path: "/tmp",
    plan(launch) {
      const hidden = is_root ? root_secrets("/etc", 3) : [];
      const paths = { read: read(launch.network), hidden, stand_ins: stand_ins(context, launch.scratch) };
      return plan_layout(context, launch, launch.grants, paths);
    },
    async start({ scratch, network }, layout) {
      const env = { ...(await scratch.env({ temp: "/tmp", shared: SHARED_PATH })), ...layout?.env, ...toolchains.env };
      const filter = seccomp_filter();
      const filter_path = join(scratch.root, "seccomp");
      writeFileSync(filter_path, filter ?? "");
      const descriptor = openSync(filter_path, "r");
      // In a user namespace root is only the owner of root's files, and could not write another user's project.
      const overrides = is_root && filter && statSync(context.workspace_path).uid !== 0;
      const argv = [
        ...[bwrap, "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
        ...["--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
        ...(overrides ? ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"] : ["--unshare-user-try"]),
        ...(network === true ? [] : ["--unshare-net"]),
        ...(filter ? ["--seccomp", "3"] : ["--unshare-user", "--disable-userns"]),
        ...mount_arguments([...(layout?.mounts ?? []), ...git_mounts(scratch)]),
        ...["--setenv", "PATH", supervisor_path(env.PATH), "--", "/bin/sh"],
      ];
      try {
        return start_enclosure({
          argv,
          descriptor,
          pipes: { host: scratch.shared, in_sandbox: SHARED_PATH },
          writable,
          env,
          shares_processes: false,
          explain,
        });
      } finally {
        closeSync(descriptor);
      }
    },
  };
}

/** The system's own tools come first, so that a project's `cat` or `bash` cannot break the supervisor. */
function supervisor_path(path = ""): string {
  return `/usr/bin:/bin:${path}`;
}

/** Puts the wrapper in the place of the system's git, for programs that name its path or set their own `PATH`. */
function git_mounts({ git }: Scratch): Mount[] {
  const path = real_path_of("/usr/bin/git");
  if (!path || !is_program(git.wrapper)) return [];
  return [
    { path: `${SHARED_PATH}/git/system/git`, source: path, writable: false },
    { path, source: git.wrapper, writable: false },
  ];
}

function mount_arguments(mounts: readonly Mount[]): string[] {
  const links = SYSTEM.filter((path) => lstatSync(real_path_of(path) ? path : "/").isSymbolicLink());
  const empty = mounts.filter((mount) => mount.source === undefined);
  return [
    ...["--proc", "/proc", "--dev", "/dev"],
    ...links.flatMap((path) => ["--symlink", readlinkSync(path), path]),
    ...mounts.flatMap(({ path, source, writable }) =>
      source === undefined ? ["--tmpfs", path] : [writable ? "--bind" : "--ro-bind", source, path],
    ),
    // Last, because the mount points inside them have to be made first.
    ...[...empty.map((mount) => mount.path), "/"].flatMap((path) => ["--remount-ro", path]),
  ];
}

/** What others may not read, such as password hashes and host keys. Root owns these, so it needs no capability. */
function root_secrets(folder: string, depth: number): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    const stats = entry.isSymbolicLink() ? undefined : lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return [];
    if ((stats.mode & 0o004) === 0) return [path];
    return stats.isDirectory() && depth > 1 ? root_secrets(path, depth - 1) : [];
  });
}

function explain(output: string): Error {
  if (!/namespace|uid map|RTM_NEW|mount proc|Operation not permitted/i.test(output)) {
    return unavailable(`could not start bubblewrap (${output || "it printed nothing"}). Remove that cause`);
  }
  return unavailable(
    `cannot confine commands, because bubblewrap may not make namespaces here (${output}). On Ubuntu 24.04 and later, ` +
      'give bwrap an AppArmor profile with the rule "userns," or run "sudo sysctl ' +
      'kernel.apparmor_restrict_unprivileged_userns=0". Elsewhere, set user.max_user_namespaces above 0. In a ' +
      "container, have its seccomp profile allow namespaces",
  );
}
