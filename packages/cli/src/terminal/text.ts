// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these are what this file removes

const COLOUR = /\x1b\[[\d;]*m/g;
const BEYOND_ASCII = "\\x7f-\\x9f\\u202a-\\u202e\\u2066-\\u2069";
const CONTROL = new RegExp(`[\\x00-\\x08\\x0b-\\x1f${BEYOND_ASCII}]`, "g");
const LEFT_BY_JSON = new RegExp(`[${BEYOND_ASCII}\\u2028\\u2029]`, "g");

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/**
 * Text from a model, a tool or a file, made safe for a terminal. Colours are dropped. Other control characters are
 * shown, not dropped, so that none can hide a part of a command that is up for approval.
 */
export function plain(text: string): string {
  return text.replace(COLOUR, "").replace(/\r\n?/g, "\n").replace(CONTROL, escaped);
}

/** The same value to a parser, with nothing in it that a terminal acts on or that a reader of lines splits at. */
export function safe_json(value: unknown, indent?: number): string {
  return JSON.stringify(value ?? null, null, indent).replace(LEFT_BY_JSON, escaped);
}

export function one_line(text: string, length: number): string {
  const characters = [
    ...plain(text.slice(0, length * 8))
      .replace(/\s+/g, " ")
      .trim(),
  ];
  const is_cut = characters.length > length || text.length > length * 8;
  return is_cut ? `${characters.slice(0, length - 1).join("")}…` : characters.join("");
}

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Rows with their columns lined up. */
export function table(rows: string[][]): string {
  const width = (column: number) => rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0);
  const widths = rows[0]?.map((_, column) => width(column)) ?? [];
  const line = (row: string[]) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd();
  return rows.map(line).join("\n");
}

export function shell_word(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
