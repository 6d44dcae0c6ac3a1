import { hash } from "node:crypto";
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { is_within } from "../../files/paths.ts";
import type { SandboxContext } from "../../protocol/sandbox.ts";
import type { Env } from "../../protocol/tool.ts";
import type { Layout } from "../supervisor/layout.ts";
import { quote } from "../supervisor/scripts.ts";
import { CLEAN_SCRIPT, track_hidden } from "./hidden.ts";
import { format_git_config, read_user_config } from "./user-config.ts";
import { WRAPPER_SCRIPT } from "./wrapper.ts";

/** Writes what git needs in a sandbox, in `<shared>/git`: the user's settings, the wrapper and its rules, and a filter. */
export class GitSetup {
  /** The wrapper, on the host. A sandbox may mount it over the system's git. */
  readonly wrapper: string;
  /** The wrapper's folder as commands see it, to put first on their `PATH`. Undefined if nothing is confined. */
  bin: string | undefined;
  readonly #context: SandboxContext;
  readonly #writable: readonly string[];
  readonly #folder: string;
  readonly #written = new Map<string, string>();
  #is_confined = false;
  /** For each hidden file that git can see, the id of its content. */
  readonly #blobs = new Map<string, () => string | undefined>();

  constructor(context: SandboxContext, writable: readonly string[], shared: string) {
    this.#context = context;
    this.#writable = writable;
    this.#folder = join(shared, "git");
    this.wrapper = join(this.#folder, "bin/git");
    for (const name of ["bin", "system", "stand-ins"]) mkdirSync(join(this.#folder, name), { recursive: true });
    this.#write("system/git", "");
    this.#write("clean", CLEAN_SCRIPT);
  }

  /**
   * Call it before each enclosure starts. Returns the layout with a stand-in of its own for each hidden file that git
   * sees.
   */
  prepare(layout: Layout, empty: string): Layout {
    const { git_folders, work_tree } = this.#context.policy();
    const top = work_tree ?? this.#context.workspace_path;
    this.#is_confined = true;
    this.#write("rules", rules_script(layout, work_tree));
    for (const path of this.#blobs.keys()) if (!layout.hidden.includes(path)) this.#blobs.delete(path);
    const mounts = layout.mounts.map((mount) => {
      const { path } = mount;
      if (mount.source !== empty || !is_within(top, path) || path.includes("\n")) return mount;
      const source = join(this.#folder, "stand-ins", hash("sha256", path));
      if (!this.#blobs.has(path)) this.#blobs.set(path, track_hidden(path, source, [top, ...git_folders]));
      return { ...mount, source };
    });
    return { ...layout, mounts };
  }

  /** Call it before each command. */
  update(): void {
    this.#write("hidden", [...this.#blobs].map(([path, blob]) => `${blob() ?? "-"} ${path}\n`).join(""));
  }

  /** The variables that make git use all this, given where the shared folder appears in the sandbox. */
  async env(shared: string): Promise<Env> {
    const sandbox_folder = join(shared, "git");
    const { workspace_path } = this.#context;
    const { hidden, work_tree = workspace_path } = this.#context.policy();
    const { settings, ignore, attributes } = await read_user_config(workspace_path, this.#writable);
    const literal = (text: string) => text.replace(/[\\*?[ #!]/g, "\\$&");
    // With these, `git add -A` passes over a hidden file that is not tracked.
    const ignored = hidden.filter((it) => is_within(work_tree, it)).map((it) => `/${literal(relative(work_tree, it))}`);
    const filtered = [...this.#blobs.keys()].map(
      (path) => `${JSON.stringify(literal(basename(path)))} filter=downcity-hidden`,
    );
    this.#write("ignore", [ignore, ...ignored, "*.refused-[0-9]*", ""].join("\n"));
    this.#write("attributes", [attributes, ...filtered, ""].join("\n"));
    const own = {
      "core.excludesfile": join(sandbox_folder, "ignore"),
      "core.attributesfile": join(sandbox_folder, "attributes"),
      "safe.directory": work_tree,
      "filter.downcity-hidden.clean": `/bin/sh ${quote(join(sandbox_folder, "clean"))} %f`,
      "filter.downcity-hidden.smudge": "cat",
      "filter.downcity-hidden.required": "true",
    };
    this.#write("config", format_git_config([["include.path", "/etc/gitconfig"], ...settings, ...Object.entries(own)]));
    this.#write("bin/git", `#!/bin/sh\ndowncity_folder=${quote(sandbox_folder)}\n${WRAPPER_SCRIPT}`);
    this.bin = this.#is_confined ? join(sandbox_folder, "bin") : undefined;
    return { GIT_CONFIG_SYSTEM: join(sandbox_folder, "config"), GIT_TERMINAL_PROMPT: "0" };
  }

  /** Replaces the file whole, since a running command may be reading it. */
  #write(name: string, text: string): void {
    if (this.#written.get(name) === text) return;
    const path = join(this.#folder, name);
    writeFileSync(`${path}.new`, text, { mode: 0o755 });
    renameSync(`${path}.new`, path);
    this.#written.set(name, text);
  }
}

/** Defines `is_fixed PATH`, which succeeds and sets `reason` if commands cannot write that absolute path. */
function rules_script({ mounts, hidden, read_only }: Layout, work_tree: string | undefined): string {
  const reasons = new Map<string, string | undefined>();
  for (const { path, source, writable } of mounts) {
    if (source !== path) continue;
    if (writable) reasons.set(path, undefined);
    else if (work_tree && (is_within(work_tree, path) || is_within(path, work_tree)))
      reasons.set(path, "outside the project");
  }
  for (const path of read_only) reasons.set(path, "read-only");
  for (const path of hidden) reasons.set(path, "hidden");
  const cases = [...reasons]
    .sort(([a], [b]) => b.length - a.length)
    .map(([path, reason]) => `${quote(`${path}/`)}*) ${reason ? `reason=${quote(reason)}` : "return 1"} ;;\n`);
  return `is_fixed() {\ncase $1/ in\n${cases.join("")}*) return 1 ;;\nesac\n}\n`;
}
