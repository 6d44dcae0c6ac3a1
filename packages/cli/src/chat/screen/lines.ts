// Fits styled lines to the terminal's width.
import { without_sequences } from "@downcity/workspace/screen";
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";

const LONGEST_WRAPPED = 4000;

/** One row. */
export function cut(line: string, width: number): string {
  return visibleWidth(line) > width ? truncateToWidth(line, width, "…") : line;
}

/** Breaks a line between words, under its own indent. One with a long address stays whole, so that it can be copied. */
export function wrap(line: string, width: number): string[] {
  if (line.length > LONGEST_WRAPPED || visibleWidth(line) <= width) return [line];
  const bare = without_sequences(line);
  const indent = /^(?:\S+ │ )? *(?:[›●↳?│] )?/.exec(bare)?.[0].length ?? 0;
  if (indent > width / 2 || longest_address(bare) > width - indent) return [line];
  return wrapTextWithAnsi(line, width - indent).map((row, at) => (at === 0 ? row : " ".repeat(indent) + row));
}

export function longest_address(text: string): number {
  return (text.match(/\bhttps?:\/\/\S+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
}

/** The rows that a line fills, none wider than the terminal. */
export function rows_of(line: string, width: number): string[] {
  return wrap(line.slice(0, LONGEST_WRAPPED), width).flatMap((row) =>
    visibleWidth(row) > width ? wrapTextWithAnsi(row, width) : row,
  );
}

/** Puts as many parts on each row as fit, with the separator between them. */
export function flow(parts: string[], separator: string, width: number): string[] {
  const rows: string[] = [];
  for (const part of parts) {
    const joined = `${rows.at(-1)}${separator}${part}`;
    if (rows.length > 0 && visibleWidth(joined) <= width) rows[rows.length - 1] = joined;
    else rows.push(part);
  }
  return rows;
}
