import { style } from "../terminal/output.ts";

const FENCE = /^\s*(```|~~~)/;

/** Breaks a streamed reply into lines at word ends, and styles the little Markdown that matters in a terminal. */
export class ReplyLines {
  /** The line that is still being written. */
  partial = "";
  #in_code = false;

  /** Returns the lines that are now complete. */
  add(delta: string, width: number): string[] {
    const lines = (this.partial + delta).split("\n");
    const last = lines.pop() ?? "";
    const done = lines.flatMap((line) => this.#wrap(line, width).map((part) => this.#style(part)));
    const wrapped = this.#wrap(last, width);
    this.partial = wrapped.pop() ?? "";
    return [...done, ...wrapped.map((part) => this.#style(part))];
  }

  end(): string[] {
    const rest = this.partial ? [this.#style(this.partial)] : [];
    this.partial = "";
    this.#in_code = false;
    return rest;
  }

  /** Code and long words are left to the terminal, so that they can be copied whole. */
  #wrap(line: string, width: number): string[] {
    const parts = [];
    let start = 0;
    while (!this.#in_code && line.length - start > width) {
      const space = line.slice(start, start + width + 1).lastIndexOf(" ");
      const end = space > 0 ? start + space : line.indexOf(" ", start + width);
      if (end === -1) break;
      parts.push(line.slice(start, end));
      start = end + 1;
    }
    return [...parts, line.slice(start)];
  }

  #style(line: string): string {
    if (FENCE.test(line)) {
      this.#in_code = !this.#in_code;
      return style("dim", line);
    }
    if (this.#in_code) return line;
    if (/^#{1,6} /.test(line)) return style("bold", line);
    return line.replace(/`[^`]+`|\*\*([^*]+)\*\*/g, (code, bold) => (bold ? style("bold", bold) : style("cyan", code)));
  }
}
