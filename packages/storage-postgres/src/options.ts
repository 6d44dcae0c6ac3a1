import {
  check_options,
  integer_from,
  is_object,
  limit_options,
  matching,
  type OptionRule,
  rule_for_each,
  TEXT,
} from "@downcity/workspace/checks";

export interface PostgresStorageOptions {
  /**
   * Such as `postgres://user:password@host:5432/database`. Percent-encode `/`, `?`, `#` and `@` in the password. TLS is
   * set here too, with `sslmode`.
   */
  url: string;
  /** The schema that holds the tables, in lower-case letters, digits and `_`. Default: `downcity`. */
  schema?: string;
  /** How long a host may be silent or cut off, and keep its leases. A killed host keeps them as long. Default: 10,000. */
  lease_ms?: number;
  /** How long an operation keeps trying while the database is away. Default: three times `lease_ms`, and at least 30,000. */
  outage_ms?: number;
  /** How long one connection attempt or statement may go unanswered. Default: 30,000. */
  timeout_ms?: number;
  /** Connections for reads and writes. A host holds one more, however many sessions it runs. Default: 4. */
  pool_size?: number;
  /** Holds the folders that must be on the host's own disk. Default: `DOWNCITY_HOME`, else `~/.downcity`. */
  local_root?: string;
}

export type Settings = Required<Omit<PostgresStorageOptions, "local_root">>;

const NUMBERS = { lease_ms: 10_000, outage_ms: 30_000, timeout_ms: 30_000, pool_size: 4 };
/** An hour, far less than the day for which the database remembers hosts and finished operations. */
const MAX_NUMBER = 3_600_000;

const RULES: Record<string, OptionRule> = {
  // With a bare /, ? or # in the password, part of it would be taken for the host or database name, which errors show.
  url: {
    ...matching(
      "text that starts with postgres:// and has no @ after its host (percent-encode each /, ?, # and @ in the password and parameters)",
      /^\s*postgres(ql)?:\/\/(?![^/?#]*[/?#].*@)/s,
    ),
    required: true,
    secret: true,
  },
  schema: matching("up to 63 lower-case letters, digits and _", /^[a-z_][a-z0-9_]{0,62}$/),
  local_root: TEXT,
  ...rule_for_each(NUMBERS, integer_from(1, MAX_NUMBER)),
};

export function settings_of(options: PostgresStorageOptions): Settings {
  // An option that is null, as an empty key in YAML is, takes its default.
  const given = is_object(options)
    ? Object.fromEntries(Object.entries(options).filter(([, it]) => it !== null))
    : options;
  check_options("PostgresStorage", given ?? {}, RULES);
  const numbers = limit_options(NUMBERS, options);
  // Giving up on the database ends the leases, so by default that comes well after they would have run out.
  const outage_ms = options.outage_ms ?? Math.max(numbers.outage_ms, 3 * numbers.lease_ms);
  return { ...numbers, outage_ms, url: options.url.trim(), schema: options.schema ?? "downcity" };
}
