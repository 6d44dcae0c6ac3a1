import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { basename, delimiter, dirname, join } from "node:path";
import { unless_failed } from "@downcity/workspace/checks";
import type { Env } from "@downcity/workspace/protocol";
import {
  contains,
  host_path_entries,
  is_program,
  passes_through,
  real_path_of,
  user_home,
} from "@downcity/workspace/supervisor";

export interface Toolchains {
  /** Canonical paths for commands to read. */
  paths: string[];
  env: Env;
}

/** The parts of an installation. Its top folder stays hidden: ~/.cargo and ~/.local also hold credentials. */
const PARTS = ["lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"];
const GO_PARTS = ["src", "pkg", "go.env", "VERSION"];
/** rustup will not start unless it finds or can make the last three. */
const RUSTUP_PARTS = ["toolchains", "settings.toml", "update-hashes", "downloads", "tmp"];

/** Version managers, whose programs on `PATH` look for the real ones under `HOME`, which commands have their own of. */
const MANAGERS = [
  { entry: ".cargo/bin", variable: "RUSTUP_HOME", root: ".rustup", parts: RUSTUP_PARTS },
  { entry: ".volta/bin", variable: "VOLTA_HOME", root: ".volta", parts: [""] },
  { entry: ".asdf/shims", variable: "ASDF_DATA_DIR", root: ".asdf", parts: [""] },
  { entry: ".pyenv/shims", variable: "PYENV_ROOT", root: ".pyenv", parts: [""] },
  { entry: ".local/bin", variable: "UV_PYTHON_INSTALL_DIR", root: ".local/share/uv/python", parts: [""] },
  { entry: ".rbenv/shims", variable: "RBENV_ROOT", root: ".rbenv", parts: [""] },
  { entry: ".nodenv/shims", variable: "NODENV_ROOT", root: ".nodenv", parts: [""] },
];

/** What the programs on the host's `PATH` need, beyond the `system` folders that commands read anyway. */
export function find_toolchains(system: readonly string[], writable: readonly string[]): Toolchains {
  const home = real_path_of(user_home()) ?? user_home();
  const paths = new Set<string>();
  const env: Record<string, string> = {};
  const followed = new Set<string>();
  const is_system = (path: string) => !contains(home, path) && system.some((folder) => contains(folder, path));
  const add = (path: string) => {
    const real = real_path_of(path);
    if (real && !contains(real, home) && !is_system(real)) paths.add(real);
  };
  const add_installation = (bin: string) => {
    add(bin);
    const top = dirname(bin);
    if (basename(bin) !== "bin" || contains(top, home)) return;
    const parts = existsSync(join(top, "go.env")) ? [...PARTS, ...GO_PARTS] : PARTS;
    for (const part of parts) if (join(top, part) !== join(home, ".local/share")) add(join(top, part));
  };
  // Installers link a program into a folder on PATH from where it really lies.
  const follow_links = (folder: string) => {
    if (followed.has(folder)) return;
    followed.add(folder);
    const is_open = is_system(folder);
    for (const name of links_in(folder)) {
      // Most of the system's hundreds of links name a neighbour, which is readable, or a link that has its own turn.
      if (is_open && unless_failed(() => !readlinkSync(`${folder}/${name}`).includes("/"))) continue;
      const target = real_path_of(join(folder, name));
      if (!target || is_system(target) || !is_program(target) || passes_through(writable, target)) continue;
      const packages = /^.*?\/node_modules(?=\/)/.exec(target)?.[0];
      if (!packages && basename(dirname(target)) === "bin") add_installation(dirname(target));
      else add(packages ?? target);
    }
  };

  const writable_beside_home = writable.filter((root) => !contains(root, home));
  const entries = host_path_entries().flatMap((entry) => {
    const real = real_path_of(entry);
    // A command decides what is there, and so must not decide what is mounted.
    if (passes_through(writable_beside_home, entry)) return [entry];
    if (!real || contains(real, home)) return [];
    add_installation(real);
    if (!passes_through(writable, entry)) follow_links(real);
    for (const { entry: known, variable, root, parts } of MANAGERS) {
      if (real !== join(home, known) || !existsSync(join(home, root))) continue;
      env[variable] = join(home, root);
      for (const part of parts) add(join(home, root, part));
    }
    return [real];
  });
  return { paths: [...paths], env: { ...env, PATH: [...new Set([...entries, "/usr/bin", "/bin"])].join(delimiter) } };
}

function links_in(folder: string): string[] {
  const entries = unless_failed(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => (entry.isSymbolicLink() ? entry.name : []));
}
