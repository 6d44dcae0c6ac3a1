import { check_options, limit_options, POSITIVE_INTEGER, rule_for_each } from "../checks/options.ts";

const DEFAULTS = {
  /** The text in one result of `read`, `grep` or `find`. A diff gets a fifth of it. Default 40,000. */
  max_result_bytes: 40_000,
  /** A file that is held in memory whole, as by `edit`. `read` and `grep` stream UTF-8 of any size. Default 128 MiB. */
  max_file_bytes: 128 * 1024 * 1024,
  /** An image that `read` shows. Default 20,000,000. The model is sent a copy that its provider takes. */
  max_image_bytes: 20_000_000,
  /** One run of ripgrep. Default 60,000. */
  search_timeout_ms: 60_000,
  /** The wait for another process that is changing the same file. Default 10,000. */
  lock_timeout_ms: 10_000,
};
export type WorkspaceLimits = typeof DEFAULTS;

export function limits_from(given: Partial<WorkspaceLimits> = {}): WorkspaceLimits {
  check_options("Workspace limits", given, rule_for_each(DEFAULTS, POSITIVE_INTEGER));
  return limit_options(DEFAULTS, given);
}
