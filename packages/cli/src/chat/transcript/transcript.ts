import type { Shown } from "@downcity/plugin-api";
import { style } from "../../terminal/output.ts";
import { counted, one_line, plain } from "../../terminal/text.ts";
import type { Block, Display, LiveDisplay, Rows } from "../../view/display.ts";
import { rows_of } from "../screen/lines.ts";
import type { Screen } from "../screen/screen.ts";
import { draw_markdown, StreamedMarkdown } from "./markdown.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;
const REASONING_ROWS = 3;
const KEPT_FOLDS = 100;

const dim = (text: string) => style("dim", text);

interface Pin extends Shown {
  member: string | undefined;
  drawn?: { width: number; lines: string[] };
}

/** The conversation on the screen: what has ended is printed once, and what goes on is drawn above the input. */
export class Transcript implements Display, LiveDisplay {
  readonly live = this;
  readonly title_of: LiveDisplay["title_of"];
  readonly #screen: Screen;
  readonly #reply = new StreamedMarkdown();
  readonly #running = new Map<object, Rows>();
  readonly #pins = new Map<string, Pin>();
  readonly #cards = new Set<string>();
  /** The full text of each block that was printed cut short, the latest last. */
  #folds: (() => string[])[] = [];
  #reasoning = "";
  #is_expanded = false;
  /** The last block, if it was short. Another short one right after it needs no blank line. */
  #brief: readonly string[] | undefined;
  #status = "";
  #busy: { since: number; timer: NodeJS.Timeout } | undefined;

  constructor(screen: Screen, title_of: LiveDisplay["title_of"]) {
    this.#screen = screen;
    this.title_of = title_of;
  }

  set busy(busy: boolean) {
    if (busy === (this.#busy !== undefined)) return;
    clearInterval(this.#busy?.timer);
    const redraw = () => this.#screen.redraw();
    this.#busy = busy ? { since: Date.now(), timer: setInterval(redraw, FRAME_MS).unref() } : undefined;
    this.#is_expanded = false;
    this.status("Working");
  }

  status(text: string): void {
    this.#status = text;
    this.#screen.redraw();
  }

  text(delta: string): void {
    this.#end_reasoning();
    this.#reply.add(delta);
    this.#screen.redraw();
  }

  reasoning(delta: string): void {
    if (this.#reasoning === "") this.lines();
    this.#reasoning += delta;
  }

  discard(): void {
    this.#reasoning = "";
    this.#reply.discard();
  }

  lines(...lines: string[]): void {
    this.#end_reasoning();
    this.#print_drawn(this.#reply.take_all(this.#screen.width));
    this.aside(...lines);
  }

  aside(...lines: string[]): void {
    this.#screen.print(lines);
  }

  markdown(text: string): void {
    this.#print_drawn(draw_markdown(plain(text), this.#screen.width));
  }

  running(key: object, rows: Rows | undefined): void {
    if (rows) this.#running.set(key, rows);
    else this.#running.delete(key);
    this.#screen.redraw();
  }

  block({ lines, whole }: Block): void {
    const is_brief = lines.length <= 2;
    if (!is_brief || this.#screen.last_printed !== this.#brief) this.#screen.print([""]);
    if (whole && this.#is_expanded) {
      this.#screen.print_exact(whole());
      return;
    }
    if (whole) this.#folds = [...this.#folds.slice(1 - KEPT_FOLDS), whole];
    this.#screen.print(lines);
    this.#brief = is_brief ? this.#screen.last_printed : undefined;
  }

  /** Shows more of what is running, or else prints the latest block that was cut, and the one before it the next time. */
  expand(): void {
    if (this.#running.size > 0 || this.#reasoning !== "") {
      this.#is_expanded = !this.#is_expanded;
      return;
    }
    this.#screen.print([""]);
    this.#screen.print_exact(this.#folds.pop()?.() ?? [dim("Nothing more was cut.")]);
  }

  shown(shown: Shown, member?: string): void {
    const key = JSON.stringify([member, shown.id]);
    const stays = shown.place === "panel" || shown.place === "status";
    if (stays && shown.markdown.trim() !== "") this.#pins.set(key, { ...shown, member });
    else this.#pins.delete(key);
    // What is printed cannot be changed, and a card's later versions would only repeat it.
    const is_repeat = shown.place === "card" && this.#cards.has(key);
    if (shown.place === "card") this.#cards.add(key);
    if (!stays && !is_repeat) this.#print_drawn(draw_shown({ ...shown, member }, this.#screen.width));
    this.#screen.redraw();
  }

  statuses(): Pin[] {
    return [...this.#pins.values()].filter(({ place }) => place === "status");
  }

  panels(width: number): string[] {
    return [...this.#pins.values()].flatMap((pin) => {
      if (pin.place !== "panel") return [];
      if (pin.drawn?.width !== width) pin.drawn = { width, lines: draw_shown(pin, width) };
      return pin.drawn.lines;
    });
  }

  /** Forgets panels, statuses and running calls, when the chat switches session. */
  clear(): void {
    this.#pins.clear();
    this.#running.clear();
    this.#screen.redraw();
  }

  draw(width: number, height: number, is_asking: boolean): string[] {
    this.#print_drawn(this.#reply.take_finished(width));
    const room = Math.max(2, Math.floor(height / 3));
    const panels = this.panels(width);
    const more = dim(`… ${counted(panels.length - room + 1, "more line")}: /panels`);
    const running = [...this.#running.values()].flatMap((rows) => rows(this.#is_expanded ? height : undefined));
    const sections = [
      this.#reasoning_rows(width, this.#is_expanded ? height : REASONING_ROWS),
      this.#reply.draw(width),
      is_asking ? [] : running,
      panels.length > room ? [...panels.slice(0, room - 1), more] : panels,
      is_asking ? [] : this.#status_row(),
    ];
    const rows = sections.filter(({ length }) => length > 0).flatMap((section) => ["", ...section]);
    return rows.slice(Math.max(1, rows.length - height));
  }

  #status_row(): string[] {
    if (!this.#busy) return [];
    const ms = Date.now() - this.#busy.since;
    const spinner = style("cyan", SPINNER[Math.floor(ms / FRAME_MS) % SPINNER.length] ?? "");
    const expands = this.#running.size > 0 ? ` · Ctrl-O shows ${this.#is_expanded ? "less" : "more"}` : "";
    return [`${spinner} ${this.#status} ${dim(`· ${Math.floor(ms / 1000)}s · Esc stops${expands}`)}`];
  }

  #reasoning_rows(width: number, count: number): string[] {
    const lines = this.#reasoning.slice(-count * width * 2).toWellFormed();
    const rows = lines.split("\n").flatMap((line) => (line.trim() ? rows_of(line, width - 2) : []));
    return rows.slice(-count).map(as_reasoning);
  }

  #end_reasoning(): void {
    const text = this.#reasoning.trim();
    this.#reasoning = "";
    if (text === "") return;
    const width = this.#screen.width - 2;
    const rows = rows_of(one_line(text, width * (REASONING_ROWS + 1)), width);
    const lines = rows.slice(0, REASONING_ROWS).map(as_reasoning);
    const whole = () => text.split("\n").map(as_reasoning);
    this.#screen.print([""]);
    this.block(rows.length > REASONING_ROWS ? { lines: [...lines, dim("  … Ctrl-O shows all")], whole } : { lines });
    this.#brief = undefined;
  }

  #print_drawn(lines: string[]): void {
    if (lines.length === 0) return;
    this.aside("");
    this.#screen.print_exact(lines);
  }
}

function as_reasoning(row: string, at: number): string {
  return style(["dim", "italic"], `${at === 0 ? "∴" : " "} ${row}`);
}

/** Draws what a plugin displays behind a bar, so that it cannot pass for a reply or an approval. */
function draw_shown({ markdown, member }: Pin, width: number): string[] {
  const name = member === undefined ? "" : `${one_line(member, 64)} `;
  const mark = `${style("magenta", name)}${style("blue", "│")}`;
  return draw_markdown(plain(markdown), Math.max(10, width - name.length - 2)).map((line) => `${mark} ${line}`);
}
