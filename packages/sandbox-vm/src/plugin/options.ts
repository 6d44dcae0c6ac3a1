import { resolve } from "node:path";
import { check_options, integer_from, limit_options, type OptionRule, TEXT } from "@downcity/workspace/checks";
import { MEMORY_MB, MESSAGE_BYTES } from "../parent/options.ts";
import { GRANTS, type Grant, Grants, is_grant } from "./grants.ts";

const MIB = 1024 * 1024;
const DEFAULTS = {
  /** The isolate's memory. */
  memory_mb: 128,
  /**
   * How long one action, command or hook may take. A wait for `ask`, `next()`, `call_tool`, a model or a session's turn
   * does not count, but one for `shell.exec` or `fetch` does. It does not apply to `background`.
   */
  timeout_ms: 120_000,
  /** How long it may compute without a pause. */
  busy_ms: 10_000,
  /** One result, written file or other value that leaves the isolate. Default 16 MiB. */
  max_message_bytes: 16 * MIB,
  /**
   * Applies separately to its `storage` in one Workspace, to its jobs, and to what it writes to a session while that is
   * open. Default 64 MiB.
   */
  max_storage_bytes: 64 * MIB,
  /** What it logs in a minute; the rest is dropped. Default 1 MiB. */
  max_log_bytes: MIB,
  /** One `fetch`, with its redirects and its body. */
  fetch_timeout_ms: 60_000,
  /** The body of one response, once it is decompressed. Default 16 MiB. */
  max_fetch_bytes: 16 * MIB,
};
export type PluginLimits = typeof DEFAULTS;

export interface IsolateOptions extends Partial<PluginLimits> {
  /** The plugin's module: TypeScript or JavaScript. */
  path: string;
  /** The plugin's own options, as JSON. */
  options?: unknown;
  /** Everything else is denied. */
  allow?: readonly Grant[];
}

const RULES: Record<keyof IsolateOptions, OptionRule> = {
  path: { expected: "the path of a file", accepts: TEXT.accepts, required: true },
  options: { expected: "JSON, with no function or class", accepts: is_json, secret: true },
  allow: {
    expected: `a list of ${GRANTS.map((grant) => `"${grant}"`).join(", ")} or "fetch:<host>"`,
    accepts: (value) => Array.isArray(value) && value.every(is_grant),
  },
  memory_mb: MEMORY_MB,
  timeout_ms: integer_from(1),
  busy_ms: integer_from(1),
  max_message_bytes: MESSAGE_BYTES,
  max_storage_bytes: integer_from(0),
  max_log_bytes: integer_from(0),
  fetch_timeout_ms: integer_from(1),
  max_fetch_bytes: integer_from(1),
};

export function read_options(given: IsolateOptions) {
  check_options("isolate", given, RULES);
  const { path, options, allow = [] } = given;
  return {
    path: resolve(path),
    options,
    grants: new Grants(allow),
    limits: limit_options(DEFAULTS, given, ["max_storage_bytes", "max_log_bytes"]),
  };
}

function is_json(value: unknown): boolean {
  if (Object(value) !== value) return typeof value !== "bigint" && typeof value !== "symbol";
  const is_plain = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return is_plain && Object.values(value as object).every(is_json);
}
