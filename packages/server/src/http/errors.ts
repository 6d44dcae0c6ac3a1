import type { ErrorInfo } from "@downcity/plugin-api";
import { cut_middle } from "@downcity/support";
import { is_downcity_error } from "@downcity/workspace/protocol";

/** The first match counts. A 503 tells a client that it may try again, here or on another host. */
const STATUSES: [RegExp, number][] = [
  [/^UNAUTHORIZED$/, 401],
  [/^FOREIGN_|^GROUP_READ_ONLY$/, 403],
  [/_NOT_FOUND$/, 404],
  [/_EXISTS$|_LOCKED$|_ARCHIVED$|_ANSWERED$|_MISMATCH$|_CONFLICT$/, 409],
  [/^(BODY|PROMPT)_TOO_LARGE$/, 413],
  [/^TOO_MANY_REQUESTS$/, 429],
  [/^INVALID_/, 400],
  [
    /^(SERVER_(BUSY|CLOSED)|STORAGE_(UNAVAILABLE|BUSY|CLOSED)|LEASE_LOST|SESSION_CLOSED|(AGENT|GROUP)_DISPOSED|WORKSPACE_LEFT)$/,
    503,
  ],
  [/^STORAGE_|^UNEXPECTED_ERROR$/, 500],
];

/** Ends a message about a name that the server does not know. */
export function offered(choices: readonly string[]): string {
  return choices.length > 0 ? `It offers: ${choices.join(", ")}.` : "It offers none.";
}

/** An error that is no DowncityError may hold secrets, so `on_error` sees it and the client does not. */
export function public_error(error: unknown, on_error: (error: unknown) => void): ErrorInfo {
  if (is_downcity_error(error)) return error;
  on_error(error);
  return { code: "UNEXPECTED_ERROR", message: "The server failed. Its log says why." };
}

export function error_response(thrown: unknown, on_error: (error: unknown) => void): Response {
  const error = public_error(thrown, on_error);
  const { code } = error;
  const status = STATUSES.find(([pattern]) => pattern.test(code))?.[1] ?? 422;
  // A refusal may quote the request, however long that is.
  const message = status === 400 ? cut_middle(error.message, 2000, () => " […] ") : error.message;
  return Response.json(
    { error: { code, message } },
    { status, headers: status === 401 ? { "www-authenticate": "Bearer" } : {} },
  );
}
