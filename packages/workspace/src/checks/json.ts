import { DowncityError } from "../protocol/errors.ts";

export interface JsonLimits {
  /** Arrays and objects inside each other. Code that walks a value overflows the stack a few thousand deep. */
  max_depth?: number;
  /** Items of arrays and members of objects, in all. Parsed, `{}` takes twenty times the memory of its text. */
  max_values?: number;
}

/**
 * Parses JSON that came from outside. Text past a limit is refused unparsed, with `JSON_TOO_COMPLEX`, and `what` begins
 * that message. Text that is not JSON throws a `SyntaxError`.
 */
export function parse_json(text: string, what: string, limits: JsonLimits = {}): unknown {
  const { max_depth = 100, max_values = 250_000 } = limits;
  const refuse = (fault: string) => new DowncityError("JSON_TOO_COMPLEX", `${what} ${fault}.`);
  let depth = 0;
  let values = 0;
  for (let at = 0; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') at = closing_quote(text, at);
    else if (mark === "]" || mark === "}") depth--;
    else if (mark === "[" || mark === "{" || mark === ",") {
      if (mark !== "," && ++depth > max_depth) throw refuse(`is nested over ${max_depth} deep. Make it flatter`);
      if (++values > max_values) throw refuse(`has over ${max_values} values. Send less at once`);
    }
  }
  return JSON.parse(text);
}

function closing_quote(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text[before] === "\\") before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return text.length;
}
