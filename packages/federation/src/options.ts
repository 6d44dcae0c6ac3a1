import { check_options, limit_options, type OptionRule, rule_for_each } from "@downcity/workspace/checks";
import { MAX_TIMER_MS } from "@downcity/workspace/protocol";

export interface EmbassyOptions {
  federation_url: string | URL;
  /** Needed by the first call, not before. */
  user_token?: string | undefined;
  /** For one call, to the end of its answer. 60,000 by default. */
  timeout_ms?: number | undefined;
  /** The largest answer that is read. 1,000,000 by default. */
  max_response_bytes?: number | undefined;
}

export type Connection = Readonly<ReturnType<typeof read_options>>;

const LIMITS = { timeout_ms: 60_000, max_response_bytes: 1_000_000 };

// Every rule is marked secret, since a misplaced value may be the token.
const RULES: Record<string, OptionRule> = {
  federation_url: {
    expected: "an http or https URL with no user, password, query or fragment",
    accepts(value) {
      const url = URL.parse(String(value));
      return url !== null && /^https?:$/.test(url.protocol) && url.href === url.origin + url.pathname;
    },
    required: true,
    secret: true,
  },
  user_token: { expected: "text", accepts: (value) => typeof (value ?? "") === "string", secret: true },
  ...rule_for_each(LIMITS, {
    expected: "a number of at least 1",
    accepts: (value) => typeof value === "number" && value >= 1,
    secret: true,
  }),
};

export function read_options(options: EmbassyOptions) {
  check_options("Embassy", options ?? {}, RULES);
  const { timeout_ms, max_response_bytes } = limit_options(LIMITS, options);
  return {
    /** With no slash at the end. */
    url: new URL(options.federation_url).href.replace(/\/$/, ""),
    // A token that was read from a file ends in a line break, and may start with a BOM.
    token: options.user_token?.trim() ?? "",
    timeout_ms: Math.min(Math.ceil(timeout_ms), MAX_TIMER_MS),
    max_response_bytes,
  };
}
