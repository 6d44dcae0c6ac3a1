const encoder = new TextEncoder();

/** In UTF-8. */
export function byte_length(text: string): number {
  return globalThis.Buffer ? Buffer.byteLength(text) : encoder.encode(text).length;
}

/** The longest start of `text` that is at most `bytes` of UTF-8, and splits no character. */
export function head_of(text: string, bytes: number): string {
  if (text.length * 3 <= bytes) return text;
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(bytes)).read);
}

/** An end of `text` that is at most `bytes` of UTF-8, and splits no character. */
export function tail_of(text: string, bytes: number): string {
  const tail = encoder.encode(text.slice(-bytes)).subarray(-bytes);
  return new TextDecoder().decode(tail).replace(/^\uFFFD+/, "");
}

/** A text over `bytes` keeps its two ends, with what `gap` makes of the number of characters left out between them. */
export function cut_middle(text: string, bytes: number, gap: (left_out: number) => string): string {
  if (head_of(text, bytes).length === text.length) return text;
  const half = Math.ceil(bytes / 2);
  const [head, tail] = [head_of(text, half), tail_of(text, half)];
  return head + gap(text.length - head.length - tail.length) + tail;
}

/** About four Latin characters make a token, and one character of most other scripts does. */
export function estimate_tokens(text: string): number {
  // V8 answers this without reading a string that it holds at a byte a character.
  if (!/[\u0100-\uffff]/.test(text)) return text.length / 4;
  return text.length / 4 + (encoder.encode(text).length - text.length) * 0.4;
}
