import { type Approval, type Question, title_of_call } from "@downcity/plugin-api";
import type { ToolDisplays } from "../host/displays.ts";
import type { Flags } from "../host/open.ts";
import { ask_question, DECLINE } from "../talk/questions.ts";
import type { Asker, Decision } from "../talk/requests.ts";
import { style } from "../terminal/output.ts";
import { one_line, safe_json } from "../terminal/text.ts";
import { describe_approval } from "../view/tools.ts";
import type { Screen } from "./screen/screen.ts";

/** Puts approvals and questions to the user of the chat. */
export class ChatAsker implements Asker {
  /** Whether a line is a command, which then runs and answers nothing. */
  is_command = (_line: string) => false;
  readonly #screen: Screen;
  readonly #flags: Flags;
  readonly #tools: ToolDisplays;

  constructor(screen: Screen, flags: Flags, tools: ToolDisplays) {
    this.#screen = screen;
    this.#flags = flags;
    this.#tools = tools;
  }

  async approve(approval: Approval, agent_id: string, signal: AbortSignal): Promise<Decision> {
    const { name, input, always_allows } = approval;
    if (this.#flags.yes && !approval.widens) return { approved: true };
    const display = this.#tools.of(agent_id, name);
    const always = `  "always" allows ${one_line(always_allows ?? "this same call, until you leave", 2000)}`;
    this.#screen.print([
      "",
      ...describe_approval(approval, display, this.#flags.group && agent_id),
      style("dim", always),
    ]);
    const request = {
      prompt: "Allow?",
      // "Always" lasts, so it needs Enter.
      keys: ["y", "n"],
      hints: { y: "yes", n: "no", "a Enter": "always", Tab: "say why not" },
      text_hint: (line: string) => `Enter ${effect_of(decision_of(line))} · Ctrl-C clears`,
      takes: (line: string) => line !== "" && this.#is_answer(line),
      subject: one_line(`${name} ${title_of_call(display, input) || safe_json(input)}`, 160),
    };
    const decision = decision_of(await this.#screen.ask(request, signal));
    if (!signal.aborted) this.#screen.print([describe_decision(decision)]);
    return decision;
  }

  answer(question: Question, agent_id: string, signal: AbortSignal): Promise<unknown> {
    const subject = one_line(question.message, 160);
    const takes = (line: string) => this.#is_answer(line);
    this.#screen.print([""]);
    return ask_question(question, this.#flags.group && agent_id, {
      say: (...lines) => this.#screen.print(lines),
      read: async (prompt, keys) => {
        const hints = keys.length > 0 ? { [keys.join(" ")]: "to choose" } : {};
        const line = await this.#screen.ask({ prompt: prompt.trim(), keys, hints, takes, subject }, signal);
        if (line !== undefined) this.#screen.print([`${style("dim", prompt)} ${one_line(line, 2000)}`]);
        return line;
      },
    });
  }

  #is_answer(line: string): boolean {
    return line === DECLINE || !this.is_command(line);
  }
}

function decision_of(answer: string | undefined): Decision {
  if (answer === undefined || answer === DECLINE || /^no?$/i.test(answer)) return { approved: false };
  if (/^y(es)?$/i.test(answer)) return { approved: true };
  return /^a(lways)?$/i.test(answer) ? { approved: true, always: true } : { approved: false, reason: answer };
}

function effect_of({ approved, always, reason }: Decision): string {
  if (approved) return always ? "always allows" : "allows";
  return reason === undefined ? "refuses" : "refuses, with this as the reason";
}

function describe_decision({ approved, always, reason }: Decision): string {
  if (approved) return style("green", always ? "  Always allowed." : "  Allowed.");
  return style("red", reason ? `  Refused: ${one_line(reason, 2000)}` : "  Refused.");
}

/** Asks yes or no. Any other line is handled as usual, and closing the screen counts as no. */
export async function confirm_on(screen: Screen, about: string, prompt: string): Promise<boolean> {
  screen.print(["", about]);
  const takes = (line: string) => /^(y|yes|n|no)$/i.test(line);
  const request = { prompt, keys: ["y", "n"], hints: { y: "yes", n: "no" }, takes };
  const answer = await Promise.race([screen.ask(request), screen.closed]);
  return decision_of(answer ?? undefined).approved;
}
