import type { Approval, Question } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import { ToolDisplays } from "../host/displays.ts";
import { open_for_command } from "../host/open.ts";
import { error_info } from "../terminal/execute.ts";
import { confirm, has_terminal, line_input } from "../terminal/input.ts";
import { data_for, note, print, print_json } from "../terminal/output.ts";
import { interrupt_signal, stop_command } from "../terminal/signals.ts";
import { plain, safe_json } from "../terminal/text.ts";
import { type Display, stream_display } from "../view/display.ts";
import { describe_question } from "../view/questions.ts";
import { describe_approval } from "../view/tools.ts";
import { describe_finish, type Outcome } from "../view/turn.ts";
import { type CommandCall, find_command, list_commands } from "./commands.ts";
import { flags_for, require_model, run_command, type TalkFlags } from "./conversation.ts";
import { open_conversation } from "./open.ts";
import { ask_question } from "./questions.ts";
import { Requests } from "./requests.ts";

export type BatchFlags = TalkFlags & { only_commands?: boolean; events?: boolean; timeout?: number };

const CANNOT_WAIT = "Nobody is here to answer, and this cannot wait for a later run.";

/** Gives each prompt in turn, and stops at the first that fails. No prompt at all carries on an unfinished turn. */
export async function run_batch(prompts: readonly string[], flags: BatchFlags): Promise<number> {
  const live = process.stdout.isTTY && !flags.json && !flags.events && !flags.outputSchema;
  const display = live ? stream_display(process.stdout) : progress_display();
  const unanswered = Promise.withResolvers<Outcome>();
  const tools = new ToolDisplays();
  const member = (agent_id: string) => flags.group && agent_id;
  // No answer is given, so the request stays waiting in storage.
  const leave_waiting = (lines: string[], request: Parameters<typeof left_waiting>[0]) => {
    display.lines(...lines);
    unanswered.resolve(left_waiting(request, `downcity run ${flags_for(conversation.id, flags)}`));
    return new Promise<never>(() => {});
  };
  const requests = new Requests({
    async approve(approval, agent_id, withdrawn) {
      if (flags.yes && !approval.widens) return { approved: true };
      const lines = describe_approval(approval, tools.of(agent_id, approval.name), member(agent_id));
      if (!has_terminal() && approval.lapses) return { approved: false, reason: CANNOT_WAIT };
      if (!has_terminal()) return leave_waiting(lines, { approval });
      display.lines(...lines);
      return { approved: await confirm("Allow it?", AbortSignal.any([signal, withdrawn])) };
    },
    async answer(question, agent_id, withdrawn) {
      if (!has_terminal() && question.lapses) throw new DowncityError("ANSWER_REQUIRED", CANNOT_WAIT);
      if (!has_terminal()) return leave_waiting(describe_question(question, member(agent_id)), { question });
      display.lines();
      return ask_question(question, member(agent_id), line_input(AbortSignal.any([signal, withdrawn])));
    },
  });

  await using host = await open_for_command(flags, requests.callbacks);
  const signal = interrupt_signal();
  const commands = prompts.some((prompt) => prompt.trimStart().startsWith("/")) ? await list_commands(host, flags) : [];
  const calls = prompts.map((prompt) => find_command(prompt, commands));
  if (flags.only_commands && calls.includes(undefined)) {
    const remedy = "See whether the config turns off the plugin that gives it.";
    throw new DowncityError("COMMAND_NOT_FOUND", `The agent has no command ${prompts[0]?.split(" ")[0]}. ${remedy}`);
  }
  if (flags.maxSteps !== undefined && calls.some(Boolean)) {
    throw new DowncityError(
      "INVALID_ARGUMENT",
      "--max-steps cannot limit a command. Set the agent's `max_steps` instead.",
    );
  }
  if ((flags.attach || flags.outputSchema) && !calls.includes(undefined)) {
    throw new DowncityError("INVALID_ARGUMENT", "--attach and --output-schema need a prompt for the model.");
  }
  // A command may need no model.
  if (prompts.length === 0 || calls.includes(undefined)) await require_model(host, flags);
  const on_event = flags.events ? (event: object) => print(safe_json(event)) : undefined;
  const output = { display, tools, requests, on_event };
  const conversation = await open_conversation(host, flags, output);
  if (signal.aborted) return 1;
  signal.addEventListener("abort", () => void conversation.stop().catch(unanswered.reject));
  const late = new DowncityError("LIMIT_REACHED", `--timeout ended the work after ${flags.timeout} ms.`);
  const timer = flags.timeout === undefined ? undefined : setTimeout(stop_command, flags.timeout, late).unref();

  const start = (prompt: string | undefined, call: CommandCall | undefined) => {
    if (call) return run_command(conversation, call, output);
    return prompt === undefined ? conversation.resume() : conversation.send(prompt);
  };
  for (const [index, prompt] of (prompts.length > 0 ? prompts : [undefined]).entries()) {
    const ended = await Promise.race([start(prompt, calls[index]), unanswered.promise]);
    if (!ended) throw new DowncityError("INVALID_ARGUMENT", "That session has nothing unfinished. Give a prompt.");
    clearTimeout(timer);
    const is_late = signal.aborted && signal.reason === late;
    const outcome = is_late ? { ...ended, success: false, stop_reason: "limit", error: error_info(late) } : ended;
    if (live) display.lines();
    else display.discard?.();
    if (flags.json) print_json({ session_id: conversation.id, ...outcome, shown: await conversation.shown() });
    else if (!live && !flags.events) print_answer(outcome, flags);
    note(describe_finish(outcome));
    if (!outcome.success || signal.aborted) return 1;
  }
  return 0;
}

/** With a schema, stdout gets JSON that fits it, or nothing. */
function print_answer({ text, output }: Outcome, { outputSchema, only_commands }: BatchFlags): void {
  if (output !== undefined) print(safe_json(output));
  // What `downcity diff` pipes quotes files, and must keep their line ends.
  else if (text && only_commands) print(data_for(process.stdout, text));
  else if (text && !outputSchema) print(plain(text));
}

function left_waiting(request: { approval: Approval } | { question: Question }, again: string): Outcome {
  const remedy = `nobody is here to answer. Run \`${again}\` in a terminal`;
  const [stop_reason, code, message] =
    "approval" in request
      ? ["approval", "APPROVAL_REQUIRED", `${request.approval.name} needs approval, and ${remedy}, or add --yes to it.`]
      : ["question", "ANSWER_REQUIRED", `A question waits, and ${remedy}.`];
  return { success: false, text: "", stop_reason, error: { code, message }, ...request };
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
    aside: (...lines) => lines.forEach(note),
    discard() {
      held = "";
    },
  };
}
