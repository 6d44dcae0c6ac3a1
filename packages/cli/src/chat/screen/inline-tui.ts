import { CURSOR_MARKER, ProcessTerminal, setCapabilities, TuiMainScreen, visibleWidth } from "@earendil-works/pi-tui";

const NOTHING_DRAWN = {
  previousLines: [],
  previousWidth: 0,
  previousHeight: 0,
  cursorRow: 0,
  hardwareCursorRow: 0,
  maxLinesRendered: 0,
  previousViewportTop: 0,
};
const START_OF_FRAME = "\x1b[?2026h";
const WRAPPING = { on: "\x1b[?7h", off: "\x1b[?7l" };
/** From the second column, as tmux copies the screen to its scrollback when all of it is erased at once. */
const ERASE_FROM_THIS_ROW = "\x1b[2K\x1b[2G\x1b[J\r";

/**
 * Printed lines scroll away as any program's do, and pi-tui draws only the live part below them. Given the whole
 * transcript, it would erase the terminal's scrollback at each resize, and a frame would cost more as the chat grew.
 */
export class InlineTui extends TuiMainScreen {
  readonly #draw_live: (width: number, height: number) => string[];
  #unprinted = "";
  #frame: string[] = [];
  #has_ended = false;

  constructor(draw_live: (width: number, height: number) => string[]) {
    // Without hyperlinks, a link's address is always shown, and so a reply cannot disguise it.
    setCapabilities({ images: null, trueColor: false, hyperlinks: false });
    super(new ProcessTerminal(), true);
    this.#draw_live = draw_live;
  }

  print(lines: readonly string[]): void {
    this.#unprinted += lines.map((line) => `${line}\n`).join("");
    if (this.#has_ended) this.#flush();
    else this.requestRender();
  }

  /** Takes the live part away and gives the terminal back. Lines wait until `start()` takes it again. */
  release(): void {
    if (this.stopped) return;
    this.#erase();
    this.#flush();
    this.stop();
  }

  /** Gives the terminal back for good. Lines are printed at once from now on. */
  end(): void {
    this.release();
    this.#has_ended = true;
    this.#flush();
  }

  override render(): string[] {
    return this.#frame;
  }

  protected override doRender(): void {
    if (this.stopped) return;
    const { columns, rows } = this.terminal;
    // Drawing may print, and pi-tui can redraw only what fits the window.
    const frame = this.#draw_live(columns, rows - 1).slice(1 - rows);
    const { previousWidth, previousHeight } = this.captureRenderState();
    process.stdout.cork();
    if (this.#unprinted || previousWidth !== columns || previousHeight !== rows) {
      this.terminal.write(START_OF_FRAME);
      this.#erase();
      this.#flush();
    }
    this.#frame = frame;
    // A terminal may draw an emoji wider than we count it, and a row that wrapped would shift all the others.
    this.terminal.write(WRAPPING.off);
    super.doRender();
    this.terminal.write(WRAPPING.on);
    process.stdout.uncork();
  }

  /** A terminal that has become narrower has wrapped the last frame's lines onto more rows. */
  #erase(): void {
    const { columns } = this.terminal;
    const { hardwareCursorRow: row } = this.captureRenderState();
    const before_cursor = this.#frame[row]?.split(CURSOR_MARKER)[0] ?? "";
    const rows_of = (line: string) => Math.max(1, Math.ceil(visibleWidth(line) / columns));
    const up = [...this.#frame.slice(0, row), before_cursor].reduce((sum, line) => sum + rows_of(line), -1);
    if (this.#frame.length > 0) this.terminal.write(`${up > 0 ? `\x1b[${up}A` : ""}${ERASE_FROM_THIS_ROW}`);
    this.#frame = [];
    this.restoreRenderState(NOTHING_DRAWN);
  }

  #flush(): void {
    this.terminal.write(this.#unprinted);
    this.#unprinted = "";
  }
}
