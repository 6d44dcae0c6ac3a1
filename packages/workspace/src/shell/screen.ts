const ESCAPE = "\x1b";
/** What ends a line or moves the cursor: up (A, F), down (B, E), to a column (G), and erasing (J, K). */
const CONTROL = new RegExp(`([\\n\\r\\b]|${ESCAPE}\\[\\d{0,4}[ABEFGJK])`);
/** Any other sequence of ECMA-48. Node's stripVTControlCharacters takes seconds over 100 KB of some unfinished ones. */
const SEQUENCE = new RegExp(
  `${ESCAPE}(?:\\[[0-?]*[ -/]*[@-~]|\\][^\\x07${ESCAPE}]*(?:\\x07|${ESCAPE}\\\\)|[ -/]*[0-~])`,
  "g",
);

export function without_sequences(printed: string): string {
  return printed.replace(SEQUENCE, "");
}

/** What a terminal would be left showing: no colour codes, and of a line that was drawn again only its last state. */
export function as_on_screen(printed: string): string {
  if (![ESCAPE, "\r", "\b"].some((control) => printed.includes(control))) return printed;
  // A line is a list of pieces, so that a backspace does not copy all of it.
  const lines: string[][] = [[]];
  let row = 0;
  /** The cursor has come back to the line, so the next text takes the place of what is there. */
  let is_back = false;
  for (const [index, piece] of printed.split(CONTROL).entries()) {
    const line = lines[row] ?? [];
    const code = piece.at(-1) ?? "";
    const count = piece.length > 3 ? Number(piece.slice(2, -1)) : undefined;
    if (index % 2 === 0) {
      const text = without_sequences(piece);
      if (text === "") continue;
      if (is_back) line.length = 0;
      line.push(text);
      is_back = false;
    } else if (code === "\b") {
      const left = line.pop()?.slice(0, -1);
      if (left) line.push(left);
    } else if (code === "K" || code === "J") {
      if (code === "K" ? is_back || count : is_back && !count) line.length = 0;
      // The screen is not cleared upwards: what a command printed before that may be what the model needs.
      if (code === "J" && !count) lines.length = row + 1;
    } else if (code === "G") {
      is_back ||= (count ?? 1) <= 1;
    } else {
      if (code === "\n") row++;
      else if (code === "A" || code === "F") row = Math.max(0, row - (count || 1));
      else if (code !== "\r") row = Math.min(lines.length - 1, row + (count || 1));
      lines[row] ??= [];
      is_back = true;
    }
  }
  return lines.map((line) => line.join("")).join("\n");
}
