import type { Agent } from "@downcity/agent";
import type { Host } from "@downcity/agent/config";
import type { Approval } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import { confirm, has_terminal } from "../terminal/input.ts";
import { note } from "../terminal/output.ts";
import { interrupt_signal } from "../terminal/signals.ts";
import { describe_approval } from "../view/tools.ts";
import { type Flags, open_for_command } from "./open.ts";

let asking: Promise<unknown> = Promise.resolve();

/** One question at a time, as there is one terminal. */
export function ask_approval(approval: Approval, signal?: AbortSignal, member?: string): Promise<boolean> {
  const answer = asking.then(() => {
    note(describe_approval(approval, member).join("\n"));
    return confirm("Allow it?", signal);
  });
  asking = answer;
  return answer;
}

/** A host for one call outside any session, where an approval cannot wait for later. */
export function open_for_call(flags: Flags): Promise<Host> {
  return open_for_command(flags, {
    on_approval(approval) {
      if (has_terminal()) return ask_approval(approval);
      const message = `${approval.name} needs approval, and there is no terminal to ask on. Pass --yes to approve it.`;
      throw new DowncityError("APPROVAL_REQUIRED", message);
    },
  });
}

/** Goes through the same validation, hooks and approvals as the model's calls. */
export function call_directly(host: Host, call: Omit<Parameters<Agent["call_tool"]>[0], "workspace">) {
  const { agent, workspace } = host.agent();
  const signal = AbortSignal.any([interrupt_signal(), call.signal ?? []].flat());
  return agent.call_tool({ ...call, workspace, caller: { type: "cli" }, signal });
}
