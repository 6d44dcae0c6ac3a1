/** Scripts that put no space between words, and Korean, which joins its particles to them. */
const UNSPACED =
  /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]+)/u;
const WORD = /[\p{L}\p{M}\p{N}]+/gu;

const segmenter = new Intl.Segmenter("zh", { granularity: "word" });

/** A note is also known by its single characters, so that 猫 finds 小猫, and by the parts of a camelCase name. */
export function note_terms(text: string): string[] {
  const name_parts = text.match(/\p{L}+/gu)?.flatMap((word) => {
    const parts = word.split(/(?<=\p{Ll})(?=\p{Lu})/u);
    return parts.length > 1 ? parts : [];
  });
  return terms([text, ...(name_parts ?? [])].join(" "), (run) => [
    ...run,
    ...pairs(run),
    ...words(run).filter(is_long),
  ]);
}

export function query_terms(text: string): string[] {
  return [...new Set(terms(text, (run) => [...words(run), ...pairs(run)]))];
}

/** Ignores case, accents and full-width forms. */
function terms(text: string, split_run: (run: string) => string[]): string[] {
  const plain = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
  // Splitting on a group leaves the unspaced runs at the odd places.
  return plain.split(UNSPACED).flatMap((piece, place) => (place % 2 ? split_run(piece) : (piece.match(WORD) ?? [])));
}

function words(run: string): string[] {
  return Array.from(segmenter.segment(run), ({ segment }) => segment);
}

/** The segmenter may cut a phrase one way in a note and another way in a query. Neighbouring pairs match regardless. */
function pairs(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, index) => characters[index] + character);
}

/** Neither a single character nor a pair. */
function is_long(word: string): boolean {
  return [...word].length > 2;
}
