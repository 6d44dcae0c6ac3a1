import type { JsonValue } from "@downcity/workspace/protocol";

export const REDACTED = "[redacted]";

/** A shorter value, such as a port or `true`, is no secret, and hiding it would wreck ordinary text. */
const MIN_SECRET_LENGTH = 6;
const ESCAPED_SURROGATE = /\\ud[89a-f]/;

/** Makes text fit to store and to send: no secrets, and no half characters, which providers reject. */
export class Redactor {
  readonly #source: () => readonly string[] | undefined;
  #given: readonly string[] | undefined;
  #forms: string[] = [];

  constructor(source: () => readonly string[] | undefined) {
    this.#source = source;
  }

  text(text: string): string {
    let clean = text.toWellFormed();
    for (const secret of this.#secrets()) clean = clean.replaceAll(secret, REDACTED);
    return clean;
  }

  /** A clean copy of a value as JSON would carry it. Throws on a cycle or a BigInt. */
  json(value: unknown): JsonValue {
    if (typeof value === "string") return this.text(value);
    const text = JSON.stringify(value) ?? "null";
    if (!ESCAPED_SURROGATE.test(text) && !this.#secrets().some((secret) => text.includes(secret))) {
      return JSON.parse(text);
    }
    return JSON.parse(text, (_key, item) => {
      if (typeof item === "string") return this.text(item);
      if (typeof item !== "object" || item === null || Array.isArray(item)) return item;
      return Object.fromEntries(Object.entries(item).map(([key, member]) => [this.text(key), member]));
    });
  }

  /** For text that comes in pieces: how much of its end could be the start of a secret, and has to wait. */
  undecided(text: string): number {
    let longest = 0;
    for (const secret of this.#secrets()) {
      for (let length = Math.min(secret.length - 1, text.length); length > longest; length--) {
        if (text.endsWith(secret.slice(0, length))) longest = length;
      }
    }
    return longest;
  }

  #secrets(): readonly string[] {
    const given = this.#source();
    if (given === this.#given) return this.#forms;
    this.#given = given;
    const forms = (given ?? [])
      .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
      .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())]);
    this.#forms = [...new Set(forms)].sort((a, b) => b.length - a.length);
    return this.#forms;
  }
}
