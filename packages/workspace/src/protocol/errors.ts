import type { ErrorCode } from "./error-codes.ts";

const BRAND = Symbol.for("downcity.error");

/** An error with a stable `code`, and a message that names the cause and the remedy. */
export class DowncityError extends Error {
  override readonly name = "DowncityError";
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }

  toJSON(): { code: string; message: string } {
    return { code: this.code, message: this.message };
  }

  get [BRAND](): true {
    return true;
  }
}

/** Recognises a DowncityError made by any copy of this package, which `instanceof` cannot. */
export function is_downcity_error(error: unknown, code?: ErrorCode | (string & {})): error is DowncityError {
  if (typeof error !== "object" || error === null || !(BRAND in error)) return false;
  return code === undefined || (error as DowncityError).code === code;
}

/** The message of anything that was thrown. */
export function message_of(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  if ("message" in error && typeof error.message === "string") return error.message;
  try {
    return JSON.stringify(error);
  } catch {
    return Object.prototype.toString.call(error);
  }
}
