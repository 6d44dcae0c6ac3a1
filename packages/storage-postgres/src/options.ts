import { DowncityError } from "@downcity/workspace/protocol";

export interface PostgresStorageOptions {
  /** Such as `postgres://user:password@host:5432/database`. TLS is set in it too, with `sslmode`. */
  url: string;
  /** The schema that holds the tables. Default: `downcity`. */
  schema?: string;
  /** How long a host may be silent before another may take its leases. Default: 15,000. */
  lease_ms?: number;
  /** How long an operation keeps trying while the database is away. Default: 30,000. */
  outage_ms?: number;
  /** How long one connection attempt or statement may go unanswered. Default: 30,000. */
  timeout_ms?: number;
  /** Connections for reads and writes. One more is held for leases and watches. Default: 4. */
  pool_size?: number;
  /** Where `local_folder` makes its folders. Default: `DOWNCITY_HOME`, else `~/.downcity`. */
  local_root?: string;
}

export type Settings = Required<Omit<PostgresStorageOptions, "local_root">>;

const NUMBERS = { lease_ms: 15_000, outage_ms: 30_000, timeout_ms: 30_000, pool_size: 4 };
const NAMES = ["url", "schema", "local_root", ...Object.keys(NUMBERS)];
/** An hour, far less than the day for which the database remembers hosts and finished operations. */
const MAX_NUMBER = 3_600_000;

export function settings_of(options: PostgresStorageOptions): Settings {
  const settings = { ...NUMBERS, url: checked_url(options?.url), schema: options.schema ?? "downcity" };
  const unknown = Object.keys(options).find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw invalid(`${unknown} is unknown; the options are ${NAMES.join(", ")}`);
  if (typeof settings.schema !== "string" || !/^[a-z_][a-z0-9_]{0,62}$/.test(settings.schema)) {
    throw invalid(`schema must be up to 63 lower-case letters, digits and _; got ${JSON.stringify(settings.schema)}`);
  }
  for (const name of Object.keys(NUMBERS) as (keyof typeof NUMBERS)[]) {
    const value = options[name] ?? NUMBERS[name];
    if (!Number.isInteger(value) || value < 1 || value > MAX_NUMBER) {
      throw invalid(`${name} must be a whole number from 1 to ${MAX_NUMBER}; got ${JSON.stringify(value)}`);
    }
    settings[name] = value;
  }
  return settings;
}

/** Never repeats what came, which holds a password. */
function checked_url(value: unknown): string {
  const url = typeof value === "string" ? value.trim() : "";
  if (!/^postgres(ql)?:\/\//.test(url)) throw invalid("url must be text that starts with postgres://");
  // Part of such a password would be taken for the host or database name, which errors do show.
  if (/^[^/]+\/\/[^/?#]*[/?#].*@/s.test(url)) {
    throw invalid("url has an @ after its host. Percent-encode each /, ?, # and @ in the password and parameters");
  }
  return url;
}

function invalid(problem: string): DowncityError {
  return new DowncityError("INVALID_OPTION", `PostgresStorage: the option ${problem}.`);
}
