import type { ErrorInfo, EventBody, Message, Shown, ToolDisplay } from "@downcity/plugin-api";
import { describe_error } from "../terminal/execute.ts";
import { note, style } from "../terminal/output.ts";
import { counted, one_line, plain } from "../terminal/text.ts";
import { message_text } from "./messages.ts";
import { describe_shown, with_shown } from "./shown.ts";
import { describe_call, describe_result } from "./tools.ts";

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

/** Where a turn is shown. What it is given is already safe for a terminal. */
export interface Display {
  /** Replies are printed elsewhere, once the work has ended. */
  is_for_progress?: boolean;
  /** More of the model's reply. */
  text(delta: string): void;
  /** Ends the reply so far, and adds whole lines. */
  lines(...lines: string[]): void;
  /** Adds lines that are no part of the reply. */
  aside(...lines: string[]): void;
  /** Keeps lines in view in place of those with the same id, for a display that can redraw. None takes them away. */
  pin?(id: string, place: "panel" | "status", lines: string[]): void;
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
  readonly #display_of: (tool: string) => ToolDisplay | undefined;
  readonly #children = new Map<string, TurnView>();

  constructor(display: Display, display_of: (tool: string) => ToolDisplay | undefined) {
    this.#display_of = display_of;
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
      case "tool_call": {
        const heading = describe_call(event, this.#display_of(event.name));
        this.#headings.set(event.call_id, heading);
        this.#last_call = event.call_id;
        display.status?.(`Running ${one_line(event.name, 64)}`);
        display.lines(heading);
        break;
      }
      case "tool_output":
        display.status?.(one_line(event.text.trimEnd().split("\n").at(-1) ?? "", 50) || "Running");
        break;
      case "tool_result": {
        // Calls that run together finish in any order, so a result that is not under its call repeats the heading.
        const heading = this.#headings.get(event.call_id) ?? describe_call({ name: event.name, input: {} });
        display.lines(
          ...(this.#last_call === event.call_id ? [] : [heading]),
          ...describe_result(event, this.#display_of(event.name)),
        );
        this.#headings.delete(event.call_id);
        this.#last_call = undefined;
        display.status?.("Working");
        break;
      }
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
        if (event.place === "card") break;
        if (event.place !== "message" && display.pin) display.pin(event.id, event.place, describe_shown(event));
        else {
          display.pin?.(event.id, "panel", []);
          display.aside(...describe_shown(event));
        }
        break;
      case "child":
        this.#child(event.child_id).show(event.event);
        break;
      case "compaction":
        display.lines(style("dim", "The older history was summarised for the model."));
        break;
    }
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
      if (message.role === "user") this.#display.lines("", `${style("cyan", "›")} ${plain(message_text(message))}`, "");
      if (message.role !== "assistant") continue;
      for (const part of message.content) {
        if (part.type === "text") this.#display.text(plain(part.text));
        if (part.type === "tool_call") this.show(part);
      }
    }
    this.#display.lines();
  }

  /** A child's calls are indented. Its replies are for whoever prompted it, and its panels are its own. */
  #child(id: string): TurnView {
    const lines = (...all: string[]) => {
      this.#last_call = undefined;
      this.#display.aside(...all.map((line) => `    ${line}`));
    };
    const status = (text: string) => this.#display.status?.(text);
    const view =
      this.#children.get(id) ?? new TurnView({ text() {}, pin() {}, lines, aside: lines, status }, this.#display_of);
    this.#children.set(id, view);
    return view;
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
  const lines = (...all: string[]) => {
    if (is_open) text_to.write("\n");
    is_open = false;
    for (const line of all) note(line);
  };
  return {
    text(delta) {
      if (delta === "") return;
      text_to.write(delta);
      is_open = !delta.endsWith("\n");
    },
    lines,
    aside: (...all) => void (all.length > 0 && lines(...all)),
  };
}
