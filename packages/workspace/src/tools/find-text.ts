/** What is left out before each `\n` on both sides of a comparison, strictest first. */
const IGNORED_AT_LINE_END = [/\r(?=\n)/g, /(?<![ \t\r])[ \t\r]+(?=\n)/g];

export type Span = [start: number, end: number];

/**
 * Where `text` occurs in `content`, whatever their line endings and, failing that, whatever spaces end their lines,
 * which a model cannot see. Occurrences that overlap are all listed, unless they must be `disjoint`.
 */
export function find_text(content: string, text: string, { disjoint, limit }: { disjoint: boolean; limit: number }) {
  const spans: Span[] = [];
  for (const ignored of IGNORED_AT_LINE_END) {
    const wanted = text.replace(ignored, "");
    // Blank lines alone would then match every line end.
    if (wanted !== text && ignored !== IGNORED_AT_LINE_END[0] && !wanted.trim()) break;
    const is_plain = ignored === IGNORED_AT_LINE_END[0] && !content.includes("\r");
    const plain = is_plain ? content : content.replace(ignored, "");
    const mapping = () => (plain.length === content.length ? (at: number) => at : original_positions(content, ignored));
    const [start_of, end_of] = [mapping(), mapping()];
    const step = disjoint ? wanted.length : 1;
    for (let at = plain.indexOf(wanted); at !== -1 && spans.length < limit; at = plain.indexOf(wanted, at + step)) {
      spans.push([start_of(at), end_of(at + wanted.length)]);
    }
    if (spans.length > 0) break;
  }
  return spans;
}

/** Maps rising positions in the content without the `ignored` parts back to the content. */
function original_positions(content: string, ignored: RegExp): (position: number) => number {
  const parts = content.matchAll(ignored);
  let dropped = 0;
  let next = parts.next().value;
  return (position) => {
    for (; next && next.index < position + dropped; next = parts.next().value) dropped += next[0].length;
    return position + dropped;
  };
}
