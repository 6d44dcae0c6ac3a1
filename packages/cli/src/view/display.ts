import type { Shown } from "@downcity/plugin-api";
import { note } from "../terminal/output.ts";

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
  /** Drops reply text that has not been shown yet. */
  discard?(): void;
  live?: LiveDisplay | undefined;
}

/** What only a display that redraws can do. */
export interface LiveDisplay {
  /** What is going on right now. */
  status(text: string): void;
  reasoning(delta: string): void;
  /** Keeps rows in view, in place of those with the same key. Undefined takes them away. */
  running(key: object, rows: Rows | undefined): void;
  block(block: Block): void;
  /** These two make their text safe themselves. */
  markdown(text: string): void;
  shown(shown: Shown, member?: string): void;
  /** The title of a child session. */
  title_of(child_id: string): Promise<string | undefined>;
}

/** Draws a running call. `room` is given when the user asks for more, and is the number of rows that fit. */
export type Rows = (room?: number) => string[];

export interface Block {
  lines: string[];
  /** All of it, if `lines` leaves something out. */
  whole?: (() => string[]) | undefined;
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
