/**
 * Matches what stands in place of a secret, such as `[redacted:GITHUB_TOKEN]`.
 * @internal
 */
export const MASK = /\[redacted:[\w.:-]+\]/g;

/** A shorter value, such as a port or `true`, is no secret, and hiding it would wreck ordinary text. */
const MIN_SECRET_LENGTH = 6;

/**
 * Gives each secret a mask of its own, so that a mask which comes back says which secret it stood for.
 * @internal
 */
export class Masks {
  /** Each secret as it is, in JSON and in a URL, longest first. */
  readonly forms: readonly string[];
  readonly #masks = new Map<string, string>();
  readonly #forms = new Map<string, string>();

  /** `encode` is for text that is held other than as characters. */
  constructor(secrets: Iterable<readonly [name: string, value: string]>, encode = (form: string) => form) {
    for (const [name, value] of secrets) {
      if (value.length < MIN_SECRET_LENGTH) continue;
      const label = name.replace(/[^\w.-]/g, "_").slice(0, 64) || "secret";
      this.#add(label, encode(value));
      this.#add(`${label}:json`, encode(JSON.stringify(value).slice(1, -1)));
      this.#add(`${label}:url`, encode(encodeURIComponent(value.toWellFormed())));
    }
    this.forms = [...this.#masks.keys()].sort((a, b) => b.length - a.length);
  }

  /** `on_mask` hears of each mask in the result, in order, with the secret that it replaced if it is new. */
  hide(text: string, on_mask?: (secret: string | undefined) => void): string {
    const present = this.forms.filter((form) => text.includes(form));
    if (present.length === 0 && !(on_mask && text.includes("[redacted:"))) return text;
    const literals = present.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    return text.replace(new RegExp([...literals, MASK.source].join("|"), "g"), (found) => {
      const mask = this.#masks.get(found);
      on_mask?.(mask && found);
      return mask ?? found;
    });
  }

  /** The text that a mask stands for, if it is one of these. */
  secret_of(mask: string): string | undefined {
    return this.#forms.get(mask);
  }

  #add(label: string, form: string): void {
    if (this.#masks.has(form)) return;
    let mask = `[redacted:${label}]`;
    while (this.#forms.has(mask)) mask = `${mask.slice(0, -1)}:${checksum(form).toString(36).slice(-2)}]`;
    this.#masks.set(form, mask);
    this.#forms.set(mask, form);
  }
}

/**
 * Tells one value of a secret from another. At 16 bits it is too short to find the value by.
 * @internal
 */
export function checksum(text: string): number {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (sum * 257 + text.charCodeAt(at)) % 65_521;
  return sum;
}
