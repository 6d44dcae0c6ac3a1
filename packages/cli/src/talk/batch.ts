import type { Approval } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import { ask_approval } from "../host/direct.ts";
import { open_for_command } from "../host/open.ts";
import { has_terminal } from "../terminal/input.ts";
import { note, print, print_json } from "../terminal/output.ts";
import { interrupt_signal } from "../terminal/signals.ts";
import { plain, safe_json } from "../terminal/text.ts";
import { describe_approval } from "../view/tools.ts";
import { type Display, describe_finish, type Outcome, stream_display } from "../view/turn.ts";
import { flags_for, require_model, type TalkFlags } from "./conversation.ts";
import { open_conversation } from "./open.ts";

export type BatchFlags = TalkFlags & { events?: boolean };

/** Gives each prompt in turn, and stops at the first that fails. No prompt at all carries on an unfinished turn. */
export async function run_batch(prompts: readonly string[], flags: BatchFlags): Promise<number> {
  const live = process.stdout.isTTY && !flags.json && !flags.events;
  const display = live ? stream_display(process.stdout) : progress_display();
  const unanswered = Promise.withResolvers<Outcome>();
  const on_approval = (approval: Approval, agent_id: string) => {
    const member = flags.group && agent_id;
    display.lines();
    if (has_terminal()) return ask_approval(approval, signal, member);
    display.lines(...describe_approval(approval, member));
    unanswered.resolve(left_waiting(approval, flags, conversation.id));
    // No answer is given, so the approval stays pending in storage.
    return new Promise<boolean>(() => {});
  };

  await using host = await open_for_command(flags, { on_approval });
  await require_model(host, flags);
  const signal = interrupt_signal();
  const on_event = flags.events ? (event: object) => print(safe_json(event)) : undefined;
  const conversation = await open_conversation(host, flags, { display, on_event });
  if (signal.aborted) return 1;
  signal.addEventListener("abort", () => void conversation.stop().catch(unanswered.reject));

  for (const prompt of prompts.length > 0 ? prompts : [undefined]) {
    const work = prompt === undefined ? conversation.resume() : conversation.send(prompt);
    const outcome = await Promise.race([work, unanswered.promise]);
    if (!outcome) throw new DowncityError("INVALID_ARGUMENT", "That session has nothing unfinished. Give a prompt.");
    if (live) display.lines();
    else display.discard?.();
    if (flags.json) print_json({ session_id: conversation.id, ...outcome });
    else if (!live && !flags.events && outcome.text) print(plain(outcome.text));
    note(describe_finish(outcome));
    if (!outcome.success || signal.aborted) return 1;
  }
  return 0;
}

function left_waiting(approval: Approval, flags: BatchFlags, session_id: string) {
  const again = `downcity run ${flags_for(session_id, flags)}`;
  const message = `${approval.name} needs approval, and nobody is here to answer. Run \`${again}\` in a terminal, or add --yes to it.`;
  return { success: false, text: "", stop_reason: "approval", error: { code: "APPROVAL_REQUIRED", message }, approval };
}

/** Text that leads up to a tool call is progress. The last reply is the result, which goes to stdout alone. */
function progress_display(): Display {
  let held = "";
  return {
    is_for_progress: true,
    text(delta) {
      held += delta;
    },
    lines(...lines) {
      for (const line of held.trim() ? [held.trim(), ...lines] : lines) note(line);
      held = "";
    },
    discard() {
      held = "";
    },
  };
}
