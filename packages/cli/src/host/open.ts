import type { LogEntry } from "@downcity/agent";
import { type ConfigOptions, type Host, type LoadHostOptions, load_host, type OnTrust } from "@downcity/agent/config";
import { confirm, has_terminal } from "../terminal/input.ts";
import { note, style } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { log_uncaught } from "../terminal/uncaught.ts";
import { describe_trust } from "../view/trust.ts";
import { starter_config } from "./starter.ts";
import type { WorktreeFlags } from "./worktree.ts";

/** The flags that several commands share. A command's own are typed where it is written. */
export interface Flags extends WorktreeFlags {
  agent?: string;
  group?: string;
  model?: string;
  sandbox?: string;
  yes?: boolean;
  json?: boolean;
  worktree?: boolean;
}

/** Packages that the project lacks are taken from the CLI's own. */
const resolve_from = import.meta.url;

/** How every command finds its config. */
export const CONFIG = { resolve_from, user_defaults: true, fallback: starter_config } satisfies ConfigOptions;

export const TRUST_QUESTION = "Trust it, and let it run on this machine as you?";

const NOT_WIDENED = {
  approved: false,
  reason: "--yes does not widen the sandbox, and nobody is here to ask. The user can do that in the sandbox's options.",
};

export interface OpenOptions extends LoadHostOptions {
  /** False when stdin is not the user's to type on. Default: whether there is a terminal. */
  interactive?: boolean;
}

/** The nearest config's host, once the user trusts it. It holds every agent, unless `agent` or `group` names fewer. */
export async function open_host(
  flags: Flags,
  { interactive = has_terminal(), ...options }: OpenOptions = {},
): Promise<Host> {
  const ask: OnTrust = (request) => {
    if (!interactive) return false;
    note(describe_trust(request));
    return confirm(TRUST_QUESTION);
  };
  const approve_unless_widening: LoadHostOptions["on_approval"] = (approval, agent_id) => {
    if (!approval.widens) return true;
    return interactive && options.on_approval ? options.on_approval(approval, agent_id) : NOT_WIDENED;
  };
  const on_log = options.on_log ?? ((entry: LogEntry) => describe_log(entry).forEach(note));
  const host = await load_host({
    ...CONFIG,
    on_trust: ask,
    assume_trust: process.env.DOWNCITY_TRUST === "1",
    agent: flags.agent,
    group: flags.group,
    model: flags.model,
    sandbox: flags.sandbox,
    on_progress: (message) => note(style("dim", plain(message))),
    on_log,
    work_in: async (path) =>
      flags.worktree || flags.worktreeName !== undefined
        ? (await import("./worktree.ts")).open_worktree(path, flags)
        : path,
    ...options,
    ...(flags.yes && { on_approval: approve_unless_widening }),
  });
  log_uncaught(host, on_log);
  return host;
}

/** Warnings and errors, such as a torn record or a failing hook. The rest stays in the logs. */
export function describe_log({ level, plugin, message, data }: LogEntry): string[] {
  // A failed turn reports itself, with its cause.
  if (!plugin && (data as { stop_reason?: string } | undefined)?.stop_reason) return [];
  if (level !== "warn" && level !== "error") return [];
  return [style("yellow", plain(`${plugin ? `${plugin}: ` : ""}${message}`))];
}

/** For a short command: one agent or group, which runs no scheduled jobs and no `background` hooks. */
export function open_for_command(flags: Flags, options: OpenOptions = {}): Promise<Host> {
  return open_host(flags, { agent: flags.agent ?? true, run_jobs: false, ...options });
}
