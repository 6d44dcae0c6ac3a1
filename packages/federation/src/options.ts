import { DowncityError, MAX_TIMER_MS } from "@downcity/workspace/protocol";

export interface EmbassyOptions {
  federation_url: string | URL;
  /** Needed by the first call, not before. */
  user_token?: string | undefined;
  /** For one call, to the end of its answer. 60,000 by default. */
  timeout_ms?: number | undefined;
  /** 1,000,000 by default. */
  max_response_bytes?: number | undefined;
}

export interface Connection {
  /** With no slash at the end. */
  readonly url: string;
  readonly token: string;
  readonly timeout_ms: number;
  readonly max_response_bytes: number;
}

// These messages leave out the value that came, since a misplaced one may be the token.
const invalid = (message: string) => new DowncityError("INVALID_OPTION", message);

export function read_options(options: EmbassyOptions): Connection {
  const { federation_url, user_token, timeout_ms = 60_000, max_response_bytes = 1_000_000, ...rest } = options ?? {};
  const [unknown] = Object.keys(rest);
  if (unknown !== undefined) {
    const known = "federation_url, user_token, timeout_ms, max_response_bytes";
    throw invalid(`An Embassy has no option \`${unknown}\`. It takes: ${known}.`);
  }
  const url = URL.parse(String(federation_url));
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    throw invalid("`federation_url` must be an http or https URL with no user, password, query or fragment.");
  }
  if (typeof (user_token ?? "") !== "string") throw invalid("`user_token` must be text.");
  return {
    url: url.href.replace(/\/$/, ""),
    // A token that was read from a file ends in a line break, and may start with a BOM.
    token: user_token?.trim() ?? "",
    timeout_ms: limit("timeout_ms", timeout_ms),
    max_response_bytes: limit("max_response_bytes", max_response_bytes),
  };
}

function limit(name: string, value: number): number {
  if (typeof value === "number" && value >= 1) return Math.min(Math.ceil(value), MAX_TIMER_MS);
  throw invalid(`\`${name}\` must be a number of at least 1.`);
}
