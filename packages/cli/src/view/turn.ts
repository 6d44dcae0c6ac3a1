import {
  type Approval,
  type ErrorInfo,
  type EventBody,
  type Message,
  type Shown,
  why_stopped,
} from "@downcity/plugin-api";
import { describe_error } from "../terminal/execute.ts";
import { style } from "../terminal/output.ts";
import { counted, one_line, plain } from "../terminal/text.ts";
import { type Call, type Calls, type CallsContext, PrintedCalls } from "./calls.ts";
import type { Display } from "./display.ts";
import { LiveCalls } from "./live-calls.ts";
import { describe_prompt, message_text } from "./messages.ts";
import { describe_shown, with_shown } from "./shown.ts";

/** How a piece of work ended. `run --json` prints it. */
export interface Outcome {
  success: boolean;
  text: string;
  /** The answer, if the prompt gave a schema for it. */
  output?: unknown;
  stop_reason: string;
  error?: ErrorInfo;
  /** Said in place of "Done." */
  remark?: string;
  usage?: { total_tokens: number };
  /** The command that started the work, and its text for the user. */
  command?: { name: string; text?: string };
}

/** Shows one session's events. */
export class TurnView {
  readonly #display: Display;
  readonly #calls: Calls;
  readonly #expected = new Map<string, Call>();

  constructor(display: Display, display_of: CallsContext["display_of"]) {
    this.#display = display;
    const context = { display, display_of, view_on: (nested: Display) => new TurnView(nested, display_of) };
    this.#calls = display.live ? new LiveCalls(context, display.live) : new PrintedCalls(context);
  }

  show(event: EventBody): void {
    const display = this.#display;
    const { live } = display;
    if (event.type === "tool_output" || event.type === "tool_result") this.#start_if_expected(event.call_id);
    switch (event.type) {
      case "text_delta":
        live?.status("Writing");
        display.text(plain(event.text));
        break;
      case "reasoning_delta":
        live?.status("Thinking");
        live?.reasoning(plain(event.text));
        break;
      case "tool_call":
        live?.status("Running");
        this.#calls.start(event);
        break;
      case "tool_output":
        this.#calls.output?.(event.call_id, event.text);
        break;
      case "tool_result":
        this.#calls.finish(event);
        break;
      case "step_finish":
        live?.status("Working");
        if (live) display.lines();
        break;
      case "turn_finish":
        this.#calls.end();
        break;
      case "waiting":
        display.lines(style("dim", `Still waiting for the model, after ${Math.round(event.silent_ms / 1000)} s`));
        break;
      case "retry": {
        display.discard?.();
        const wait = `Trying again in ${Math.ceil(event.delay_ms / 1000)} s`;
        display.lines(style("yellow", `${wait}: ${one_line(event.error.message, 300)}`));
        break;
      }
      case "show":
        if (live) live.shown(event);
        else display.aside(...describe_shown(event));
        break;
      case "child":
        this.#calls.child(event.child_id, event.event);
        break;
      case "compaction":
        display.lines(style("dim", "The older history was summarised for the model."));
        break;
    }
  }

  /** Notes a call that an earlier process left waiting, as no event will give its input again. */
  expect({ call_id, name, input }: Approval): void {
    this.#expected.set(call_id, { type: "tool_call", call_id, name, input });
  }

  /** Shows stored messages, from `start` on, as they looked when they were new, and what plugins display with them. */
  replay(messages: readonly Message[], start: number, shown: readonly Shown[]): void {
    for (const item of with_shown(messages, start, shown)) {
      if ("shown" in item) {
        this.#display.lines();
        this.show({ ...item.shown, type: "show" });
        continue;
      }
      const { message } = item;
      if (message.role === "tool") this.show({ ...message, type: "tool_result" });
      if (message.role === "user") this.#display.lines(...describe_prompt(message_text(message)));
      if (message.role !== "assistant") continue;
      for (const part of message.content) {
        if (part.type === "text") this.#display.text(plain(part.text));
        if (part.type === "tool_call") this.show(part);
      }
      this.#display.lines();
    }
    this.#display.lines();
  }

  #start_if_expected(call_id: string): void {
    const call = this.#expected.get(call_id);
    if (call) this.#calls.start(call);
    this.#expected.delete(call_id);
  }
}

export function describe_finish({ success, stop_reason, error, usage, remark }: Outcome): string {
  if (remark) return style("dim", remark);
  if (success) return style("dim", usage?.total_tokens ? `Done. ${counted(usage.total_tokens, "token")}.` : "Done.");
  if (stop_reason === "stopped") return style("yellow", plain(why_stopped(error) ?? "Stopped."));
  return error ? describe_error(error) : style("yellow", `Ended early: ${stop_reason}.`);
}
