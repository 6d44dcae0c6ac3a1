import type { ErrorInfo } from "@downcity/plugin-api";
import { type Awaitable, DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";

export function as_downcity_error(error: unknown): DowncityError {
  if (is_downcity_error(error)) return error;
  return new DowncityError("UNEXPECTED_ERROR", message_of(error), { cause: error });
}

export function error_info(error: unknown): ErrorInfo {
  const { code, message } = as_downcity_error(error);
  return { code, message };
}

/** Runs every step of a tear-down in order, whichever fail, and then throws what went wrong. */
export async function run_all(steps: Iterable<() => Awaitable<unknown>>): Promise<void> {
  const errors: unknown[] = [];
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      errors.push(error);
    }
  }
  if (errors.length === 1) throw as_downcity_error(errors[0]);
  if (errors.length === 0) return;
  const message = `Everything was closed, but ${errors.length} steps failed: ${errors.map(message_of).join("; ")}`;
  throw new DowncityError("CLEANUP_FAILED", message, { cause: new AggregateError(errors) });
}

/** As `run_all`, for work that is already under way. */
export function finish_all(work: readonly Promise<unknown>[]): Promise<void> {
  return Promise.allSettled(work).then(() => run_all(work.map((promise) => () => promise)));
}
