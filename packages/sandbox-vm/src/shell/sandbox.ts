import {
  DowncityError,
  SANDBOX_API_VERSION,
  type Sandbox,
  type SandboxCapabilities,
  type SandboxContext,
  type SandboxInstance,
} from "@downcity/workspace";
import { check_options, integer_from, limit_options } from "@downcity/workspace/checks";
import { MEMORY_MB, MESSAGE_BYTES } from "../parent/options.ts";
import type { VmLimits } from "./limits.ts";

export interface VmSandboxOptions extends Partial<VmLimits> {
  /** These three let one config suit every sandbox. Only `false` and empty lists are accepted. */
  network?: false;
  read_paths?: readonly [];
  write_paths?: readonly [];
}

const DEFAULTS: VmLimits = { memory_mb: 512, max_command_ms: 30 * 60_000, max_file_bytes: 64 * 1024 * 1024 };
const RULES = { memory_mb: MEMORY_MB, max_command_ms: integer_from(1), max_file_bytes: MESSAGE_BYTES };
const WIDENING = {
  network: "has no network",
  read_paths: "reaches no folder outside the project",
  write_paths: "reaches no folder outside the project",
};

const NOTE = [
  "This is an emulated bash with built-in text tools (grep, rg, sed, awk, jq, find, diff, sort, xargs, gzip and the like).",
  "It runs no native programs (no git, node, npm, python, make, tar or curl) and has no network.",
  "It sees only the project, $HOME and /tmp.",
  "Pipeline stages run one after another, so each must end by itself (yes stops at 1 MB); output arrives when the command ends.",
  "Run JavaScript or TypeScript with `js FILE [ARGS]`, `js -e CODE`, `js -p CODE` or `js --test [FILES]`.",
  "Scripts can import project files and pure-JavaScript packages, and of Node's modules only assert, buffer, events,",
  "fs (whole-file calls), module, os, path, process, test, timers, url and util.",
].join(" ");

/** Bash and JavaScript in V8 isolates, in a child process. Needs nothing installed on the machine. */
export class VmSandbox implements Sandbox {
  readonly name = "vm";
  readonly api_version = SANDBOX_API_VERSION;
  readonly capabilities: SandboxCapabilities = {
    native_programs: false,
    streaming: false,
    sessions: false,
    read_only: true,
    note: NOTE,
  };
  readonly #limits: VmLimits;

  constructor(options: VmSandboxOptions = {}) {
    const rules = Object.entries(WIDENING).map(([name, lack]) => [name, { expected: "", accepts: refuse(name, lack) }]);
    check_options("VmSandbox", options, { ...RULES, ...Object.fromEntries(rules) });
    this.#limits = limit_options(DEFAULTS, options);
  }

  async open(context: SandboxContext): Promise<SandboxInstance> {
    const { open_instance } = await import("./instance.ts");
    return open_instance(context, this.#limits);
  }
}

function refuse(name: string, lack: string): (value: unknown) => true {
  return (value) => {
    if (value === false || (Array.isArray(value) && value.length === 0)) return true;
    const remedy = "Remove the option, or use @downcity/sandbox-local or @downcity/sandbox-docker.";
    throw new DowncityError("INVALID_OPTION", `VmSandbox ${lack}, so it cannot honour "${name}". ${remedy}`);
  };
}
