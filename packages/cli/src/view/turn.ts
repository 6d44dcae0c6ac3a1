import type { ErrorInfo, EventBody, Message } from "@downcity/plugin-api";
import { describe_error } from "../terminal/execute.ts";
import { note, style } from "../terminal/output.ts";
import { counted, one_line, plain } from "../terminal/text.ts";
import { message_text } from "./messages.ts";
import { describe_call, describe_result } from "./tools.ts";

/** How a piece of work ended. `run --json` prints it. */
export interface Outcome {
  success: boolean;
  text: string;
  stop_reason: string;
  error?: ErrorInfo;
  /** Said in place of "Done." */
  remark?: string;
  usage?: { total_tokens: number };
}

/** Where a turn is shown. What it is given is already safe for a terminal. */
export interface Display {
  /** Replies are printed elsewhere, once the work has ended. */
  is_for_progress?: boolean;
  /** More of the model's reply. */
  text(delta: string): void;
  /** Ends the reply so far, and adds whole lines. */
  lines(...lines: string[]): void;
  /** Drops reply text that has not been shown yet. */
  discard?(): void;
  /** What is going on right now, for a display that can redraw. */
  status?(text: string): void;
}

/** Shows one session's events. */
export class TurnView {
  readonly #display: Display;
  readonly #headings = new Map<string, string>();
  #last_call: string | undefined;

  constructor(display: Display) {
    this.#display = display;
  }

  show(event: EventBody): void {
    const display = this.#display;
    switch (event.type) {
      case "text_delta":
        display.status?.("Writing");
        display.text(plain(event.text));
        break;
      case "reasoning_delta":
        display.status?.("Thinking");
        break;
      case "tool_call":
        this.#headings.set(event.call_id, describe_call(event));
        this.#last_call = event.call_id;
        display.status?.(`Running ${one_line(event.name, 64)}`);
        display.lines(describe_call(event));
        break;
      case "tool_output":
        display.status?.(one_line(event.text.trimEnd().split("\n").at(-1) ?? "", 50) || "Running");
        break;
      case "tool_result": {
        // Calls that run together finish in any order, so a result that is not under its call repeats the heading.
        const heading = this.#headings.get(event.call_id) ?? describe_call({ name: event.name, input: {} });
        display.lines(...(this.#last_call === event.call_id ? [] : [heading]), ...describe_result(event));
        this.#headings.delete(event.call_id);
        this.#last_call = undefined;
        display.status?.("Working");
        break;
      }
      case "retry": {
        display.discard?.();
        const wait = `Trying again in ${Math.ceil(event.delay_ms / 1000)} s`;
        display.lines(style("yellow", `${wait}: ${one_line(event.error.message, 300)}`));
        break;
      }
      case "compaction":
        display.lines(style("dim", "The older history was summarised for the model."));
        break;
    }
  }

  /** Shows stored messages as they looked when they were new. */
  replay(messages: readonly Message[]): void {
    for (const message of messages) {
      if (message.role === "tool") this.show({ ...message, type: "tool_result" });
      if (message.role === "user") this.#display.lines("", `${style("cyan", "›")} ${plain(message_text(message))}`, "");
      if (message.role !== "assistant") continue;
      for (const part of message.content) {
        if (part.type === "text") this.#display.text(plain(part.text));
        if (part.type === "tool_call") this.show(part);
      }
    }
    this.#display.lines();
  }
}

export function describe_finish({ success, stop_reason, error, usage, remark }: Outcome): string {
  if (remark) return style("dim", remark);
  if (success) return style("dim", usage?.total_tokens ? `Done. ${counted(usage.total_tokens, "token")}.` : "Done.");
  if (stop_reason === "stopped") return style("yellow", "Stopped.");
  return error ? describe_error(error) : style("yellow", `Ended early: ${stop_reason}.`);
}

/** Writes as it goes, to a stream that cannot be redrawn. */
export function stream_display(text_to: NodeJS.WriteStream): Display {
  let is_open = false;
  return {
    text(delta) {
      if (delta === "") return;
      text_to.write(delta);
      is_open = !delta.endsWith("\n");
    },
    lines(...lines) {
      if (is_open) text_to.write("\n");
      is_open = false;
      for (const line of lines) note(line);
    },
  };
}
