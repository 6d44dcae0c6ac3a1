import { StringDecoder } from "node:string_decoder";
import { type KeyId, matchesKey } from "@earendil-works/pi-tui";
import { style } from "../../terminal/output.ts";
import { one_line, plain } from "../../terminal/text.ts";
import { InlineTui } from "./inline-tui.ts";
import { Input } from "./input.ts";
import { cut, flow, rows_of, wrap } from "./lines.ts";
import { type Choices, Picker } from "./picker.ts";

/** A single key answers only with this long a pause before it and after it, so that no letter of a message does. */
const QUIET_MS = 500;

/** What the screen shows and does once the host has loaded. */
export interface Controller {
  on_line(text: string): void;
  /** Esc, or Ctrl-C with nothing typed. False if there was nothing to stop. */
  stop(): boolean;
  shortcuts: Partial<Record<KeyId, () => void>>;
  /** What goes on above the input. Of too many rows, the last are shown. */
  draw_work(width: number, height: number, is_asking: boolean): string[];
  draw_footer(width: number): string[];
}

export interface Request {
  prompt: string;
  /** Keys that answer with no Enter, and what the user is told of them. */
  keys: string[];
  hints: Record<string, string>;
  /** What Enter does with a text, if that needs saying. Tab then starts one, whatever its first letter. */
  text_hint?(text: string): string;
  /** Whether a line is the answer. Any other is handled as usual. */
  takes(line: string): boolean;
  /** Stays above the prompt once other output has come between, so that the answer is not given to the wrong thing. */
  subject?: string;
}

interface OpenRequest extends Request {
  answer(text: string | undefined): void;
  is_buried?: boolean;
  is_writing?: boolean;
}

/** The terminal while the chat has it. It takes keys at once, and keeps the lines until there is a controller. */
export class Screen {
  readonly #tui = new InlineTui((width, height) => this.#draw(width, height));
  readonly input = new Input(this.#tui, (text) => this.#entered(text));
  readonly #closed = Promise.withResolvers<void>();
  readonly #write_error = process.stderr.write;
  #controller: Controller | undefined;
  readonly #early: string[];
  #requests: OpenRequest[] = [];
  #picker: Picker | undefined;
  #quiet_timer: NodeJS.Timeout | undefined;
  last_printed: readonly string[] = [""];
  is_closed = false;

  constructor(opening: string) {
    this.#early = opening ? [opening] : [];
    this.#tui.setFocus({ render: () => [], invalidate() {}, handleInput: (key) => this.#press(key) });
    this.#tui.setSuspendSignalHandler(() => this.#suspend());
    this.#catch_stderr();
    this.#start();
  }

  get width(): number {
    return this.#tui.terminal.columns;
  }

  get #ends_blank(): boolean {
    return this.last_printed.at(-1) === "";
  }

  get closed(): Promise<void> {
    return this.#closed.promise;
  }

  control_with(controller: Controller): void {
    this.#controller = controller;
    for (const text of this.#early.splice(0)) controller.on_line(text);
    this.redraw();
  }

  redraw(): void {
    this.#tui.requestRender();
  }

  /** Adds to the transcript, wrapped between words. Blank lines in a row become one. */
  print(lines: readonly string[]): void {
    const all = lines.flatMap((line) => line.split("\n")).flatMap((line) => wrap(line, this.width));
    this.print_exact(all.filter((line, at) => line !== "" || !(at === 0 ? this.#ends_blank : all[at - 1] === "")));
  }

  print_exact(lines: readonly string[]): void {
    if (lines.length === 0) return;
    for (const request of this.#requests) request.is_buried = true;
    this.last_printed = lines;
    this.#tui.print(lines);
  }

  /** The key or the line that answers. Undefined if the signal aborts first. */
  ask(request: Request, signal?: AbortSignal): Promise<string | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const withdraw = () => open.answer(undefined);
      const open: OpenRequest = {
        ...request,
        answer: (text) => {
          signal?.removeEventListener("abort", withdraw);
          this.#requests = this.#requests.filter((each) => each !== open);
          this.#wait_for_quiet();
          resolve(text);
        },
      };
      signal?.addEventListener("abort", withdraw);
      this.#requests.push(open);
      this.#wait_for_quiet();
    });
  }

  /** Undefined if the user chooses nothing. */
  pick(choices: Choices): Promise<string | undefined> {
    return new Promise((resolve) => {
      this.#picker = new Picker(choices, (value) => {
        this.#picker = undefined;
        resolve(value);
      });
      this.redraw();
    });
  }

  /** Gives the terminal to another program for a while. */
  async lend<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    this.#tui.release();
    try {
      return await work();
    } finally {
      if (!this.is_closed) this.#start();
    }
  }

  /** What was typed and not sent stays on the screen. Safe to repeat. */
  close(): void {
    if (this.is_closed) return;
    this.is_closed = true;
    const unsent = [...this.#early, this.input.text].filter(Boolean);
    this.print(unsent.map((text) => style("dim", `Not sent: ${plain(text)}`)));
    clearTimeout(this.#quiet_timer);
    process.stderr.write = this.#write_error;
    this.#tui.end();
    this.#closed.resolve();
  }

  #start(): void {
    this.#tui.start();
    this.#tui.renderNow();
  }

  #press(key: string): void {
    const { input } = this;
    const is_empty = input.getText() === "";
    const armed = this.#armed_request();
    const answer = armed?.keys.find((name) => matchesKey(key, name as KeyId));
    const shortcut = Object.entries(this.#controller?.shortcuts ?? {}).find(([name]) => matchesKey(key, name as KeyId));
    const is_early_enter = is_empty && matchesKey(key, "enter") && this.#quiet_timer !== undefined;
    if (!is_early_enter) this.#wait_for_quiet(() => armed && answer && this.#answer_with_key(armed, answer));

    if (matchesKey(key, "ctrl+z")) this.#suspend();
    else if (this.#picker) this.#picker.press(key);
    else if (armed?.text_hint && matchesKey(key, "tab")) armed.is_writing = true;
    else if (shortcut) shortcut[1]?.();
    else if (matchesKey(key, "ctrl+d") && is_empty) this.close();
    else if (matchesKey(key, "ctrl+c")) this.#interrupt();
    else if (matchesKey(key, "escape") && !input.isShowingAutocomplete()) this.#controller?.stop();
    else if (!is_early_enter) input.handleInput(key);
  }

  /** Until now the key has stood in the input, as the start of a message might. */
  #answer_with_key(request: OpenRequest, key: string): void {
    if (this.#requests[0] !== request || this.input.text !== key) return;
    this.input.text = "";
    request.answer(key);
  }

  #interrupt(): void {
    const [request] = this.#requests;
    if (this.input.getText() === "" && !request?.is_writing) {
      if (!this.#controller?.stop()) this.close();
      return;
    }
    this.input.text = "";
    if (request) request.is_writing = false;
  }

  #entered(text: string): void {
    const [request] = this.#requests;
    if (request) request.is_writing = false;
    if (request?.takes(text)) request.answer(text);
    else if (text === "") return;
    else if (this.#controller) this.#controller.on_line(text);
    else this.#early.push(text);
  }

  /** The request that one key would answer now. */
  #armed_request(): OpenRequest | undefined {
    const [request] = this.#requests;
    const is_typing = this.#quiet_timer !== undefined || this.input.getText() !== "" || request?.is_writing;
    return is_typing || this.#picker ? undefined : request;
  }

  #wait_for_quiet(then?: () => void): void {
    clearTimeout(this.#quiet_timer);
    this.#quiet_timer = setTimeout(() => {
      this.#quiet_timer = undefined;
      then?.();
      this.redraw();
    }, QUIET_MS).unref();
    this.redraw();
  }

  #suspend(): void {
    void this.lend(() => process.kill(0, "SIGTSTP"));
  }

  /** What the host and its plugins log goes above the input, not through it. */
  #catch_stderr(): void {
    const decoder = new StringDecoder();
    process.stderr.write = (chunk, ...rest: unknown[]) => {
      const text = plain(decoder.write(chunk)).replace(/\n$/, "");
      if (text) this.print([style("dim", text)]);
      const done = rest.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
  }

  #draw(width: number, height: number): string[] {
    const [request] = this.#requests;
    const footer = this.input.isShowingAutocomplete() ? [] : this.#controller?.draw_footer(width - 2);
    const bottom = this.#picker?.draw(width) ?? [
      ...(request ? this.#draw_request(request, width) : []),
      ...this.input.draw(width, request ? "" : "Ask anything. / commands, @ files, ! shell"),
      ...(footer ?? [style("dim", "Starting…")]).map((line) => `  ${line}`),
    ];
    const work =
      this.#controller?.draw_work(width, height - bottom.length - 2, request !== undefined) ??
      this.#early.map((text) => style("dim", `› ${one_line(text, 200)}`));
    const gap = this.#ends_blank ? [] : [""];
    const between = work.length > 0 ? [""] : [];
    // What is asked has just been printed, and nothing must come between that and its prompt.
    const rows = request ? [...bottom, ...between, ...work] : [...work, ...between, ...bottom];
    return [...gap, ...rows].map((line) => cut(line, width));
  }

  #draw_request(request: OpenRequest, width: number): string[] {
    const { prompt, hints: meanings, text_hint, subject, is_buried, is_writing } = request;
    const key_hints = Object.entries(meanings).map(([key, meaning]) => `${style(["bold", "cyan"], key)} ${meaning}`);
    const is_typing = is_writing || this.input.getText() !== "";
    const text_hints = is_typing && text_hint ? [style("dim", text_hint(this.input.text))] : [];
    const hints = this.#armed_request() ? key_hints : text_hints;
    return [
      ...(is_buried && subject ? [`${style("yellow", "?")} ${subject}`] : []),
      ...flow([style("bold", prompt), ...hints], "  ", width).flatMap((line) => rows_of(line, width)),
    ];
  }
}
