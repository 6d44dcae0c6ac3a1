import { clearScreenDown, createInterface, type Interface, type Key, moveCursor } from "node:readline";
import { stripVTControlCharacters } from "node:util";
import { style } from "../terminal/output.ts";
import { counted } from "../terminal/text.ts";
import type { Display } from "../view/turn.ts";
import { ReplyLines } from "./markdown.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;
const PARTIAL_CHARACTERS = 300;
const BRACKETED_PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

export interface ScreenEvents {
  on_line(text: string): void;
  /** Ctrl-C with nothing typed, or Esc. */
  on_cancel(key: "ctrl-c" | "escape"): void;
  on_close(): void;
  /** What Tab can make of the line. Undefined if it is a tab like any other character. */
  complete(line: string): string[] | undefined;
}

/**
 * A transcript that scrolls as any output does, over a live part: the line being written, plugins' panels, a status
 * and the input. The live part is readline's prompt, so readline wraps and redraws it, and typing goes on while the agent works.
 */
export class Screen implements Display {
  readonly #input: Interface;
  readonly #reply = new ReplyLines();
  readonly #events: ScreenEvents;
  readonly #on_key = (_text: string, key: Key) => this.#key(key);
  readonly #pins = new Map<string, { place: "panel" | "status"; lines: string[] }>();
  #questions: { text: string; subject?: string; is_buried?: boolean; answer(line: string | undefined): void }[] = [];
  #unwritten: string[] = [];
  /** The earlier lines of a message of several. */
  #draft: string[] = [];
  #pasting = false;
  #busy: { since: number; timer: NodeJS.Timeout } | undefined;
  #status = "";
  #closed = false;

  constructor(events: ScreenEvents) {
    this.#events = events;
    const { stdin: input, stdout: output } = process;
    this.#input = createInterface({
      input,
      output,
      completer: (line: string) => this.#complete(line),
      historySize: 200,
      escapeCodeTimeout: 50,
    });
    this.#input.on("line", (line) => this.#entered(line));
    this.#input.on("SIGINT", () => this.#interrupted());
    this.#input.on("SIGCONT", () => this.#draw());
    this.#input.on("close", () => this.#shut());
    input.prependListener("keypress", this.#on_key);
    output.write(BRACKETED_PASTE.on);
    this.#draw();
  }

  text(delta: string): void {
    this.#unwritten = this.#unwritten.concat(this.#reply.add(delta, process.stdout.columns - 1));
    if (!this.#busy) this.#draw();
  }

  lines(...lines: string[]): void {
    this.#unwritten = this.#unwritten.concat(this.#reply.end(), lines);
    this.#draw();
  }

  /** Adds lines that are no part of the reply, and so do not end it. */
  aside(...lines: string[]): void {
    this.#unwritten = this.#unwritten.concat(lines);
    this.#draw();
  }

  status(text: string): void {
    this.#status = text;
  }

  pin(id: string, place: "panel" | "status", lines: string[]): void {
    if (lines.length > 0) this.#pins.set(id, { place, lines });
    else this.#pins.delete(id);
    if (!this.#busy) this.#draw();
  }

  pinned(place: "panel" | "status"): string[] {
    return [...this.#pins.values()].flatMap((pin) => (pin.place === place ? pin.lines : []));
  }

  unpin_all(): void {
    this.#pins.clear();
    this.#draw();
  }

  set busy(busy: boolean) {
    if (busy === (this.#busy !== undefined)) return;
    clearInterval(this.#busy?.timer);
    this.#busy = busy ? { since: Date.now(), timer: setInterval(() => this.#draw(), FRAME_MS).unref() } : undefined;
    this.#status = "Working";
    this.#draw();
  }

  /**
   * The next line that is entered, or undefined if the signal aborts first. Once other output has come between a
   * question and its prompt, `subject` stays above the prompt, so that the answer is not given to the wrong thing.
   */
  ask(text: string, signal?: AbortSignal, subject?: string): Promise<string | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    const { promise, resolve: answer } = Promise.withResolvers<string | undefined>();
    const withdraw = () => {
      this.#questions = this.#questions.filter((question) => question.answer !== answer);
      answer(undefined);
      this.#draw();
    };
    signal?.addEventListener("abort", withdraw);
    this.#questions.push({ text, subject, answer });
    this.#draw();
    return promise.finally(() => signal?.removeEventListener("abort", withdraw));
  }

  close(): void {
    this.#input.close();
  }

  #key({ name }: Key): void {
    if (name === "paste-start" || name === "paste-end") this.#pasting = name === "paste-start";
    if (name === "escape") this.#events.on_cancel("escape");
    // What readline leaves on the screen at Enter joins the transcript, so it must be the input alone.
    if (name === "return" || name === "enter") this.#draw({ live: false });
  }

  /** Gives readline one completion at most, as its own list would push the live part into the transcript. */
  #complete(line: string): [string[], string] {
    const matches = this.#pasting ? undefined : this.#events.complete(line);
    if (!matches) return [[`${line}\t`], line];
    let common = matches[0] ?? line;
    while (!matches.every((match) => match.startsWith(common))) common = common.slice(0, -1);
    if (matches.length > 1) queueMicrotask(() => this.aside(style("dim", matches.join(" "))));
    return [[common], line];
  }

  #entered(line: string): void {
    const goes_on = !this.#pasting && line.endsWith("\\");
    this.#draft.push(goes_on ? line.slice(0, -1) : line);
    if (!this.#pasting && !goes_on) {
      const text = this.#draft.splice(0).join("\n").trim();
      const question = this.#questions.shift();
      if (question) question.answer(text);
      else if (text) this.#events.on_line(text);
    }
    this.#draw();
  }

  #interrupted(): void {
    const typed = this.#input.line !== "" || this.#draft.length > 0;
    if (this.#busy || !typed) {
      this.#events.on_cancel("ctrl-c");
      return;
    }
    this.#draft = [];
    this.#input.write(null, { ctrl: true, name: "e" });
    this.#input.write(null, { ctrl: true, name: "u" });
    this.#draw();
  }

  #draw({ live = true } = {}): void {
    const above = this.#unwritten
      .splice(0)
      .map((line) => `${line}\n`)
      .join("");
    if (this.#closed) return void process.stdout.write(above);
    process.stdout.cork();
    // readline moves up `prevRows` to redraw, and does not count the rows that pasted text has wrapped onto.
    if (this.#input.line) Object.assign(this.#input, { prevRows: this.#input.getCursorPos().rows });
    if (above) {
      for (const question of this.#questions) question.is_buried = true;
      const rows = this.#erase();
      // readline moves up as many rows as it last drew, so they are put back, empty.
      process.stdout.write(above + "\n".repeat(rows));
    }
    this.#input.setPrompt([...(live ? this.#live_lines() : []), this.#prompt()].join("\n"));
    this.#input.prompt(true);
    process.stdout.uncork();
  }

  #erase(): number {
    const { rows, cols } = this.#input.getCursorPos();
    moveCursor(process.stdout, -cols, -rows);
    clearScreenDown(process.stdout);
    return rows;
  }

  #live_lines(): string[] {
    const partial = this.#reply.partial ? [this.#reply.partial.slice(-PARTIAL_CHARACTERS).toWellFormed()] : [];
    const above = [...partial, ...this.#pinned_lines()];
    const [question] = this.#questions;
    if (question?.is_buried && question.subject) above.push(`${style("yellow", "?")} ${question.subject}`);
    if (!this.#busy || question) return above;
    const ms = Date.now() - this.#busy.since;
    const spinner = style("cyan", FRAMES[Math.floor(ms / FRAME_MS) % FRAMES.length] ?? "");
    return [
      ...above,
      "",
      `${spinner} ${style("dim", `${this.#status} · ${Math.floor(ms / 1000)}s · type to steer, Esc to stop`)}`,
    ];
  }

  /** readline can redraw only what fits the window, so panels get a third of it, and statuses a sixth. */
  #pinned_lines(): string[] {
    const { columns, rows } = process.stdout;
    const room = Math.max(2, Math.floor(rows / 3));
    const panels = this.pinned("panel");
    const more = style("dim", `… ${counted(panels.length - room + 1, "more line")}: /panels`);
    const fitting = panels.length > room ? [...panels.slice(0, room - 1), more] : panels;
    return [...fitting, ...this.pinned("status").slice(0, Math.ceil(room / 2))].map((line) => {
      const bare = stripVTControlCharacters(line);
      return bare.length < columns ? line : `${bare.slice(0, columns - 2).toWellFormed()}…`;
    });
  }

  #prompt(): string {
    if (this.#draft.length > 0) return "  ";
    const [question] = this.#questions;
    return question ? `${style("yellow", question.text)} ` : `${style("cyan", "›")} `;
  }

  #shut(): void {
    this.#erase();
    this.#closed = true;
    clearInterval(this.#busy?.timer);
    process.stdin.off("keypress", this.#on_key);
    process.stdout.write(BRACKETED_PASTE.off);
    this.#events.on_close();
  }
}
