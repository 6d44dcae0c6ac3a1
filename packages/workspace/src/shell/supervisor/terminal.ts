// A command in a real terminal: socat makes it, inside, and xterm.js keeps its screen on the host.
import type { IMarker, Terminal } from "@xterm/headless";
import type { SandboxCommand, SandboxProcess } from "../../protocol/sandbox.ts";
import type { Libraries } from "./enclosure.ts";
import { quote } from "./scripts.ts";

const COLUMNS = 120;
const ROWS = 30;
const SCROLLBACK = 2000;
/** Of output that waits to be drawn. Past it the oldest is dropped, which would have scrolled away. */
const MAX_UNDRAWN_BYTES = 1 << 20;
/** The final letters of the sequences that repeat something. With a count of billions, one would freeze the host. */
const REPEATING = "@ILMPSTXZb";
const MAX_REPEATS = 1000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: the cursor keys begin with an escape.
const CURSOR_KEY = /\x1b\[([A-DFH])/g;
const END_OF_FILE = "\x04";

/** socat hands on no exit code, so that comes back on descriptor 4. Ctrl-C is for the command, not for this shell. */
const START = `stty rows ${ROWS} cols ${COLUMNS} 2>/dev/null; trap : INT QUIT; "$DOWNCITY_SHELL" -c "$DOWNCITY_COMMAND" 4>&-; echo $? >&4`;

export async function with_terminal(
  command: SandboxCommand,
  socat: string,
  libraries: Libraries,
  spawn: (command: SandboxCommand) => Promise<SandboxProcess>,
): Promise<SandboxProcess> {
  const { default: xterm } = (await libraries.terminal()) as { default: { Terminal: typeof Terminal } };
  const terminal = new xterm.Terminal({
    cols: COLUMNS,
    rows: ROWS,
    scrollback: SCROLLBACK,
    allowProposedApi: true,
    logLevel: "off",
  });
  const screen = new Screen(terminal);
  const address = 'SYSTEM:eval \\"$DOWNCITY_START\\",pty,setsid,ctty,stderr';
  const child = await spawn({
    ...command,
    cmd: `export DOWNCITY_SHELL="$0"; { code=$(${socat} -t 0.1 STDIO ${quote(address)} 4>&1 >&5 5>&-); } 5>&1; exit "\${code:-1}"`,
    env: { ...command.env, TERM: "xterm-256color", DOWNCITY_START: START, DOWNCITY_COMMAND: ` ${command.cmd}` },
    on_data(stream, bytes) {
      if (stream === "stdout") screen.draw(bytes);
      command.on_data(stream, bytes);
    },
  });
  // Programs ask the terminal where the cursor is, and wait for the answer.
  terminal.onData((answer) => child.write(answer).catch(() => {}));
  return {
    ...child,
    write(text) {
      const keys = text.replace(/\r?\n/g, "\r");
      return child.write(terminal.modes.applicationCursorKeysMode ? keys.replace(CURSOR_KEY, "\x1bO$1") : keys);
    },
    close_input: () => child.write(END_OF_FILE),
    screen: () => screen.take(),
  };
}

class Screen {
  readonly #terminal: Terminal;
  readonly #undrawn: Uint8Array[] = [];
  #undrawn_bytes = 0;
  #drawing: Promise<void> | undefined;
  /** The screen's first line at the last `take`. */
  #top: IMarker | undefined;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
    for (const final of REPEATING)
      terminal.parser.registerCsiHandler({ final }, ([count]) => Number(count) > MAX_REPEATS);
  }

  draw(bytes: Uint8Array): void {
    this.#undrawn_bytes += bytes.length;
    this.#undrawn.push(new Uint8Array(bytes));
    while (this.#undrawn_bytes > MAX_UNDRAWN_BYTES) this.#undrawn_bytes -= this.#undrawn.shift()?.length ?? 0;
    if (!this.#drawing) this.#draw_next();
  }

  async take(): Promise<string> {
    // What is being drawn, and what waits behind it. A program that never stops printing is not waited for.
    await this.#drawing;
    await this.#drawing;
    const { active: buffer } = this.#terminal.buffer;
    const is_full_screen = buffer.type === "alternate";
    let first = is_full_screen ? 0 : Math.min(Math.max(0, this.#top?.line ?? 0), buffer.baseY);
    const is_cut = !is_full_screen && first === 0 && buffer.baseY >= SCROLLBACK;
    // A line is given whole, so that no mask misses a secret that the screen's edge has cut.
    while (first > 0 && buffer.getLine(first)?.isWrapped) first--;
    let text = is_cut ? "[… earlier lines left out …]" : "";
    for (let row = first; row < buffer.length; row++) {
      const line = buffer.getLine(row);
      text += (line?.isWrapped || (row === first && !is_cut) ? "" : "\n") + line?.translateToString(true);
    }
    if (!is_full_screen) {
      this.#top?.dispose();
      this.#top = this.#terminal.registerMarker(-buffer.cursorY);
    }
    return text.trimEnd();
  }

  #draw_next(): void {
    const bytes = Buffer.concat(this.#undrawn.splice(0));
    this.#undrawn_bytes = 0;
    this.#drawing =
      bytes.length === 0
        ? undefined
        : new Promise<void>((drawn) => this.#terminal.write(bytes, drawn)).then(() => this.#draw_next());
  }
}
