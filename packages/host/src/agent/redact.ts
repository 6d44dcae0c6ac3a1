import { with_contents } from "@downcity/plugin-api";
import type { JsonValue } from "@downcity/workspace/protocol";
import { copy_plain } from "../support/copy.ts";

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

  readonly text = (text: string): string => this.hide(text).toWellFormed();

  hide(text: string): string {
    let clean = text;
    for (const secret of this.#secrets()) if (clean.includes(secret)) clean = clean.replaceAll(secret, REDACTED);
    return clean;
  }

  /** A clean copy of a value as JSON would carry it. Throws on a cycle or a BigInt. */
  json(value: unknown, describe = with_contents): JsonValue {
    if (typeof value === "string") return this.text(value);
    let text = JSON.stringify(value) ?? "null";
    if (text.includes("{}")) text = JSON.stringify(value, (_key, item) => describe(item));
    const copy: JsonValue = JSON.parse(text);
    const suspect = ESCAPED_SURROGATE.test(text) || this.#secrets().some((secret) => text.includes(secret));
    return suspect ? copy_plain(copy, this.text) : copy;
  }

  /** The same secrets, for bytes that are held as text with one character for each. */
  for_bytes(): Redactor {
    const encoder = new TextEncoder();
    const forms = this.#secrets().map((form) => String.fromCharCode(...encoder.encode(form)));
    return new Redactor(() => forms);
  }

  get has_secrets(): boolean {
    return this.#secrets().length > 0;
  }

  /** How much of the end of a text could be the start of a secret or of a character. */
  undecided(text: string): number {
    const last = text.charCodeAt(text.length - 1);
    let longest = last >= 0xd800 && last <= 0xdbff ? 1 : 0;
    for (const secret of this.#secrets()) {
      let start = text.indexOf(secret.charAt(0), text.length - secret.length + 1);
      while (start !== -1 && !secret.startsWith(text.slice(start))) start = text.indexOf(secret.charAt(0), start + 1);
      if (start !== -1) longest = Math.max(longest, text.length - start);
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

/** Redacts text that comes in pieces, even where two pieces share a secret. Pieces of one `kind` make one text. */
export class StreamRedactor<Kind> {
  readonly #redactor: Pick<Redactor, "hide" | "undecided">;
  readonly #send: (kind: Kind, text: string) => void;
  readonly #held = new Map<Kind, string>();

  constructor(redactor: Pick<Redactor, "hide" | "undecided">, send: (kind: Kind, text: string) => void) {
    this.#redactor = redactor;
    this.#send = send;
  }

  write(kind: Kind, piece: string): void {
    const held = this.#held.get(kind) ?? "";
    const text = this.#redactor.hide(held + piece);
    const ready = text.length - this.#redactor.undecided(text);
    if (held || ready < text.length) this.#held.set(kind, text.slice(ready));
    if (ready > 0) this.#send(kind, text.slice(0, ready).toWellFormed());
  }

  /** Sends what was held back in case a secret began there. */
  flush(): void {
    for (const [kind, text] of this.#held) if (text) this.#send(kind, text.toWellFormed());
    this.#held.clear();
  }
}
