import type { Agent } from "@downcity/agent";
import type { Host } from "@downcity/agent/config";
import type { Shown } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import { ask_question } from "../talk/questions.ts";
import { Requests } from "../talk/requests.ts";
import { confirm, has_terminal, line_input } from "../terminal/input.ts";
import { note } from "../terminal/output.ts";
import { interrupt_signal } from "../terminal/signals.ts";
import { describe_shown } from "../view/shown.ts";
import { describe_approval } from "../view/tools.ts";
import { ToolDisplays } from "./displays.ts";
import { type Flags, open_for_command } from "./open.ts";

const tools = new ToolDisplays();
/** Takes back what is still being asked when the call ends, as on a timeout. */
const ended = new AbortController();

/** A host for one call outside any session, where an approval or a question cannot wait for later. */
export function open_for_call(flags: Flags): Promise<Host> {
  const requests = new Requests({
    async approve(approval, agent_id) {
      if (!has_terminal()) {
        const message = `${approval.name} needs approval, and there is no terminal to ask on. Pass --yes to approve it.`;
        throw new DowncityError("APPROVAL_REQUIRED", message);
      }
      note(describe_approval(approval, tools.of(agent_id, approval.name)).join("\n"));
      return { approved: await confirm("Allow it?", ended.signal) };
    },
    answer(question) {
      if (has_terminal()) return ask_question(question, undefined, line_input(ended.signal));
      const remedy = "Run it in a terminal with nothing piped in, or give the agent an `on_question`.";
      throw new DowncityError(
        "ANSWER_REQUIRED",
        `"${question.message}" needs an answer, and nobody is here. ${remedy}`,
      );
    },
  });
  return open_for_command(flags, requests.callbacks);
}

/** Goes through the same validation, hooks and approvals as the model's calls. */
export async function call_directly(host: Host, call: Omit<Parameters<Agent["call_tool"]>[0], "workspace">) {
  const { agent, workspace } = host.agent();
  const signal = AbortSignal.any([interrupt_signal(), call.signal ?? []].flat());
  if (has_terminal()) await tools.read(host);
  const on_show = (shown: Shown) => describe_shown(shown).forEach(note);
  return agent.call_tool({ ...call, workspace, caller: { type: "cli" }, signal, on_show }).finally(() => ended.abort());
}
