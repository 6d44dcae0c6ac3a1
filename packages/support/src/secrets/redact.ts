import { with_contents } from "@downcity/plugin-api";
import { parse_json } from "@downcity/workspace/checks";
import { checksum, DowncityError, type JsonValue, MASK, Masks, type WorkspaceLike } from "@downcity/workspace/protocol";
import { copy_plain } from "../copy.ts";
import { as_downcity_error } from "../failure.ts";

const ESCAPED_SURROGATE = /\\ud[89a-f]/;
/** A result may be large, and deeper than a request, but not so deep that copying it overflows the stack. */
const RESULT_LIMITS = { max_depth: 500, max_values: Number.POSITIVE_INFINITY };

export type SecretSource = Pick<WorkspaceLike, "get_secrets" | "name_secret">;

/** Which masks in a call's input replaced a secret: for each, its place among the masks, and the secret's checksum. */
export type Masked = [place: number, checksum: number][];

/** Makes text fit to store and to send: no secrets, and no half characters, which providers reject. */
export class Redactor {
  readonly #source: SecretSource;
  readonly #encode: ((form: string) => string) | undefined;
  #given: readonly string[] | undefined;
  #current = new Masks([]);

  /** For the secrets of all of these, as they are at each use. */
  static of_all(sources: () => readonly SecretSource[]): Redactor {
    return new Redactor({
      get_secrets: () => sources().flatMap((source) => source.get_secrets?.() ?? []),
      name_secret: (value) =>
        sources()
          .map((source) => source.name_secret?.(value))
          .find(Boolean),
    });
  }

  constructor(source: SecretSource, encode?: (form: string) => string) {
    this.#source = source;
    this.#encode = encode;
  }

  readonly text = (text: string): string => this.hide(text).toWellFormed();

  hide(text: string): string {
    return this.#masks().hide(text);
  }

  /** The error itself, or else a masked one without the `cause`, which would be printed too. */
  error(thrown: unknown): DowncityError {
    const error = as_downcity_error(thrown);
    const message = this.text(error.message);
    return message === error.message ? error : new DowncityError(error.code, message);
  }

  /** A clean copy of a value as JSON would carry it. Throws on a cycle or a BigInt. */
  json(value: unknown, describe = with_contents): JsonValue {
    if (typeof value === "string") return this.text(value);
    const text = json_text(value, describe);
    const copy = parse_json(text, "It", RESULT_LIMITS) as JsonValue;
    const suspect = ESCAPED_SURROGATE.test(text) || this.#masks().forms.some((secret) => text.includes(secret));
    return suspect ? copy_plain(copy, this.text) : copy;
  }

  /** A call's input as it is stored, and what `unmask_input` needs to make the very same input again. */
  mask_input(input: JsonValue): { input: JsonValue; masked?: Masked } {
    const masks = this.#masks();
    const masked: Masked = [];
    let place = 0;
    const note = (secret: string | undefined) => {
      if (secret !== undefined) masked.push([place, checksum(secret)]);
      place++;
    };
    const clean = copy_plain(input, (text) => masks.hide(text, note).toWellFormed());
    return masked.length > 0 ? { input: clean, masked } : { input: clean };
  }

  /** A copy with those secrets back. A mask that the model wrote stays a mask. */
  unmask_input(input: JsonValue, masked: Masked = []): JsonValue {
    if (masked.length === 0) return copy_plain(input);
    const checksums = new Map(masked);
    let place = 0;
    const unmask = (mask: string) => {
      const expected = checksums.get(place++);
      if (expected === undefined) return mask;
      const secret = this.#masks().secret_of(mask);
      if (secret !== undefined && checksum(secret) === expected) return secret;
      const fault = `The secret behind ${mask} has changed or gone since this call was made, so it did not run`;
      throw new DowncityError("SECRET_MASKED", `${fault}. Make the call again.`);
    };
    return copy_plain(input, (text) => text.replace(MASK, unmask));
  }

  /** The first mask of a known secret in a value, if it has one. */
  mask_in(value: unknown): string | undefined {
    if (!this.has_secrets) return undefined;
    return json_text(value)
      .match(MASK)
      ?.find((mask) => this.#masks().secret_of(mask));
  }

  /** The same secrets, for bytes that are held as text with one character for each. */
  for_bytes(): Redactor {
    const encoder = new TextEncoder();
    return new Redactor(this.#source, (form) => String.fromCharCode(...encoder.encode(form)));
  }

  get has_secrets(): boolean {
    return this.#masks().forms.length > 0;
  }

  /** How much of the end of a text could be the start of a secret or of a character. */
  undecided(text: string): number {
    const last = text.charCodeAt(text.length - 1);
    let longest = last >= 0xd800 && last <= 0xdbff ? 1 : 0;
    for (const secret of this.#masks().forms) {
      let start = text.indexOf(secret.charAt(0), text.length - secret.length + 1);
      while (start !== -1 && !secret.startsWith(text.slice(start))) start = text.indexOf(secret.charAt(0), start + 1);
      if (start !== -1) longest = Math.max(longest, text.length - start);
    }
    return longest;
  }

  #masks(): Masks {
    const given = this.#source.get_secrets?.();
    if (given === this.#given) return this.#current;
    this.#given = given;
    const named = (given ?? []).map((value) => [this.#source.name_secret?.(value) ?? "", value] as const);
    this.#current = new Masks(named, this.#encode);
    return this.#current;
  }
}

export function json_text(value: unknown, describe = with_contents): string {
  const text = JSON.stringify(value) ?? "null";
  return text.includes("{}") ? JSON.stringify(value, (_key, item) => describe(item)) : text;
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
